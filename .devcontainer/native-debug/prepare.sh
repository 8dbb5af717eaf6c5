#!/bin/sh
# Written by devenv. Gives any glibc image git, certificates, the packages named as arguments, and a Python for devenv.
set -eu
cd /opt/devenv
touch host-ca.crt

# Exports each NAME=VALUE in $words that has a value, so that an empty one leaves the engine's own. NO_PROXY may have spaces.
cat > export-words <<'END'
set -f
pair=
for word in $words; do
  case $word in *=*) pair=$word ;; *) pair="$pair $word" ;; esac
  case $pair in [A-Za-z]*=?*) export "$pair" ;; esac
done
set +f
unset words word pair
END
cat > mirrors <<'END'
words=${ftp_proxy:-}
. /opt/devenv/export-words
unset ftp_proxy FTP_PROXY
END
. ./mirrors

# An editor takes its environment variables from a login shell.
mkdir -p /etc/profile.d
cat > /etc/profile.d/devenv-proxies.sh <<'END'
words=${DEVENV_DEBUG_HOST_PROXIES:-}
. /opt/devenv/export-words
END

trust() {
  cat /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem host-ca.crt \
    > ca.crt 2>/dev/null || true
  export SSL_CERT_FILE="$PWD/ca.crt" PIP_CERT="$PWD/ca.crt"
}

trust
if command -v apt-get >/dev/null; then
  set -- ca-certificates git python3 python3-venv "$@"
  apt-get -o Acquire::https::CAInfo="$PWD/ca.crt" update -qq
  DEBIAN_FRONTEND=noninteractive apt-get -o Acquire::https::CAInfo="$PWD/ca.crt" install -y -qq --no-install-recommends "$@"
  rm -rf /var/lib/apt/lists/*
elif [ $# -gt 0 ]; then
  echo "error: this base image has no apt-get to install $* with" >&2
  exit 1
elif manager=$(command -v dnf || command -v microdnf || command -v yum); then
  "$manager" install -y ca-certificates git-core python3 python3-pip
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 9))' || "$manager" install -y python3.12 python3.12-pip
fi
trust

cat > pip <<'END'
. /opt/devenv/mirrors
index=${UV_DEFAULT_INDEX:-${UV_INDEX_URL:-${PIP_INDEX_URL:-}}}
PIP_INDEX_URL=$index exec /opt/devenv/venv/bin/python -m pip --disable-pip-version-check --no-cache-dir "$@"
END

python=$(command -v python3.12 || command -v python3) || {
  echo "error: this base image has no Python, and no apt-get, dnf or yum to install one" >&2
  exit 1
}
"$python" -m venv venv
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
  # The image's Python is too old for devenv, but it can fetch a newer one.
  sh pip install --upgrade pip
  sh pip install py-rattler
  venv/bin/python - <<'END'
import asyncio, os, rattler
channel = "/".join(filter(None, (os.environ.get("CONDA_CHANNEL_ALIAS", "").rstrip("/"), "conda-forge")))
records = asyncio.run(rattler.solve([channel], ["python=3.12"], virtual_packages=rattler.VirtualPackage.detect()))
asyncio.run(rattler.install(records, "/opt/devenv/python", show_progress=False))
END
  # These name each package's address, with any password.
  rm -f python/conda-meta/*.json
  python/bin/python -m venv --clear venv
fi

mkdir -p bin /usr/local/bin
printf '#!/bin/sh\nexec /opt/devenv/venv/bin/python -I -m devenv "$@"\n' > bin/devenv
chmod +x bin/devenv
ln -sf "$PWD/bin/devenv" /usr/local/bin/devenv
ln -sf "$PWD/bin/devenv" /usr/local/bin/devenv-debug
