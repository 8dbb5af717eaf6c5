"""Kernels of PyTorch, Triton and CuPy, where those are installed. The stand-in imitates only CuPy's `RawKernel`."""

from tests.support import codes

RUN = ("--timeout", "120", "--", "python3", "main.py")

FILL = """extern "C" __global__ void fill(int *out) {
    int i = threadIdx.x;
    int tripled = i * 3;
    out[i] = tripled;
}
"""
CUPY = """import cupy, pathlib
text = pathlib.Path("fill.cu").read_text()
kernel = cupy.RawKernel(text, "fill")
out = cupy.zeros(8, dtype=cupy.int32)
kernel((1,), (8,), (out,))
print(out[3])
"""
TRITON = """import torch, triton, triton.language as tl
@triton.jit
def double(data, N: tl.constexpr):
    offsets = tl.arange(0, N)
    tl.store(data + offsets, tl.load(data + offsets) * 2)
@triton.jit
def unused(data):
    tl.store(data, 0)
data = torch.arange(64, device="cuda")
double[(1,)](data, 64)
print(data[3].item())
"""


def test_a_pytorch_cuda_extension(machine):
    machine.require("torch")
    workspace = machine.workspace("torch_op")
    workspace.devenv("up", "--no-verify")
    stop = ("op.cu:/= scaled;/", "--condition", "i == 21", "--expect")
    check = workspace.check(*stop, "scaled=42", *RUN)
    assert (check["verdict"], check["device"]["threadIdx"]) == ("hit", "(21,0,0)")
    assert codes(workspace.check(*stop, "scaled=41", *RUN)) == ["value-differs"]


def test_a_triton_kernel(machine):
    machine.require("triton")
    workspace = machine.workspace()
    workspace.write("main.py", TRITON)
    check = workspace.check("main.py:5", *RUN)
    assert (check["verdict"], check["device"]["vendor"]) == ("hit", "nvidia")
    assert workspace.check("main.py:8", *RUN)["verdict"] == "missed"


def test_a_kernel_that_nvrtc_compiles_hits_once_the_advice_is_followed(machine):
    machine.require("cupy")
    workspace = machine.workspace()
    workspace.write("fill.cu", FILL)
    workspace.write("main.py", CUPY)
    stop = ("fill.cu:4", "--condition", "i == 3", "--expect")
    check = workspace.check(*stop, "tripled=9", *RUN)
    assert (check["verdict"], codes(check)) == ("missed", ["compiled-at-run-time"])
    _, option, _, first_line, *_ = check["causes"][0]["fix"].split("`")
    workspace.edit("main.py", 'text, "fill"', f'{first_line!r} + "\\n" + text, "fill", options=({option!r},)')
    assert workspace.check(*stop, "tripled=9", *RUN)["verdict"] == "hit"
    assert codes(workspace.check(*stop, "tripled=8", *RUN)) == ["value-differs"]
    assert codes(workspace.check("fill.cu:4", "--condition", "i == 8", *RUN)) == ["not-reached"]
