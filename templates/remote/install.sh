#!/bin/sh
# Installs devenv for this user, and then serves. It is in a scratch folder with uv, the wheel and its requirements.
# Its argument is the link to make. Several may run at once, so each installs in a folder of its own.
set -eu
here=$(dirname "$0")
link=$1
mkdir -p "$(dirname "$link")"
own=$(mktemp -d "$link.XXXXXX")
trap 'rm -rf "$here" "$own"' EXIT
trap 'exit 1' HUP INT PIPE TERM

# uv does not read pip's settings.
index=${PIP_INDEX_URL:-$(python3 -m pip config get global.index-url 2>/dev/null || true)}
if [ -n "$index" ] && [ -z "${UV_DEFAULT_INDEX:-}${UV_INDEX_URL:-}" ]; then
  set -- --default-index "$index"
else
  set --
fi

# uv's own Python is in the user's home, so compute nodes and containers have it too. The machine's is the second choice.
(
  cd "$here"
  unset VIRTUAL_ENV UV_EXCLUDE_NEWER
  export UV_CACHE_DIR="$here/cache" UV_LINK_MODE=copy UV_NATIVE_TLS=1
  venv() { ./uv venv --quiet --no-project --allow-existing "$@" "$own"; }
  UV_HTTP_TIMEOUT=15 UV_HTTP_RETRIES=0 venv --managed-python --python 3.12 2>/dev/null || venv --python '>=3.11,<3.15'
  ./uv pip install --quiet --python "$own" --compile-bytecode --require-hashes -r requirements.txt "$@"
  ./uv pip install --quiet --python "$own" --compile-bytecode --no-deps --no-index ./*.whl
) </dev/null >&2

# A link is there already if another install was faster, or if its Python has gone.
if [ -x "$link/bin/python" ]; then
  rm -rf "$own"
else
  ln -sfn "$own" "$link"
fi
rm -rf "$here"
trap - EXIT HUP INT PIPE TERM
exec "$link/bin/python" -I -c 'from devenv.runtimes.remote.server import main; main()'
