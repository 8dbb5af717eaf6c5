import op
import torch

tensor = torch.arange(100, dtype=torch.float32, device="cuda")
op.run(tensor, 2.0)
print(tensor[21].item())
