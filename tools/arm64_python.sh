#!/usr/bin/env bash
# `tools/arm64_python.sh FOLDER` unpacks Debian's arm64 Python in FOLDER/root, and writes FOLDER/python,
# which runs it under qemu-user. The machine's own packages and package lists are left alone.
set -euo pipefail
mkdir -p "$1"/apt/{lists,archives}/partial "$1/root"
folder=$(realpath "$1")

touch "$folder/apt/status"
apt=(
  apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
  -o Dir::State="$folder/apt" -o Dir::State::status="$folder/apt/status" -o Dir::Cache="$folder/apt"
)
"${apt[@]}" update
"${apt[@]}" install --yes --download-only --no-install-recommends python3 libpython3-dev libstdc++6
for package in "$folder"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$folder/root"; done

# With -0, sys.executable is this script, so that tests can start child processes.
cat >"$folder/python" <<END
#!/bin/sh
export PYTHONHOME="$folder/root/usr" PYTHONPATH="$folder/kernel:$folder/site-packages\${PYTHONPATH:+:\$PYTHONPATH}"
exec qemu-aarch64 -L "$folder/root" -0 "\$0" "$folder/root/usr/bin/python3" "\$@"
END
chmod +x "$folder/python"
