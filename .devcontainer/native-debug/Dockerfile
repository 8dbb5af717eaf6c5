# Written by devenv from the profile and devenv.toml.lock. `devenv render` rewrites this folder; commit it.
# No layer holds the project, so editing the project rebuilds none.
ARG BASE_IMAGE
FROM ${BASE_IMAGE:-debian:bookworm-slim}
USER root

# Mirrors come from the building machine. devenv passes them as NAME=VALUE words in the argument ftp_proxy, which
# stays out of the image's history. These arguments serve a build by hand, and are kept there with any password.
ARG CONDA_CHANNEL_ALIAS
ARG PIP_INDEX_URL
ARG UV_DEFAULT_INDEX
ARG UV_INDEX_URL

# host-ca.crt holds the building machine's private certificate authorities. It is optional, and never committed.
COPY prepare.sh host-ca.cr[t] /opt/devenv/
RUN ["sh", "/opt/devenv/prepare.sh"]
ENV SSL_CERT_FILE=/opt/devenv/ca.crt PIP_CERT=/opt/devenv/ca.crt GIT_SSL_CAINFO=/opt/devenv/ca.crt \
    REQUESTS_CA_BUNDLE=/opt/devenv/ca.crt CURL_CA_BUNDLE=/opt/devenv/ca.crt

# What devenv itself needs.
COPY requirements.txt /opt/devenv/
RUN sh /opt/devenv/pip install --require-hashes --requirement /opt/devenv/requirements.txt

# The locked toolchain.
COPY install_toolchain.py toolchain.json /opt/devenv/
RUN . /opt/devenv/mirrors && /opt/devenv/venv/bin/python /opt/devenv/install_toolchain.py

# devenv, from a folder that is mounted when the container starts.
RUN cd /opt/devenv/venv/lib/python3*/site-packages && echo /opt/devenv/source > devenv.pth

# The dev container's user, who gets the host user's UID at start-up. Root's cannot be given then, so it is set here.
ARG HOST_HOME
RUN number=1000 && if [ "$HOST_HOME" = /root ]; then number=0; fi \
    && sed -i -e '/^dev:/d' -e '/^[^:]*:[^:]*:1000:/d' /etc/passwd /etc/group \
    && echo "dev:x:$number:$number::/home/dev:$(command -v bash || echo /bin/sh)" >> /etc/passwd \
    && echo "dev:x:$number:" >> /etc/group \
    && install -d -o $number -g $number /home/dev && install -d -m 1777 /var/cache/devenv
ENV DEVENV_DEBUG_PLACE=devcontainer DEVENV_DEBUG_CACHE=/var/cache/devenv DEVENV_DEBUG_TOOLCHAINS=/opt/devenv/toolchains \
    LANG=C.UTF-8 UV_LINK_MODE=copy
