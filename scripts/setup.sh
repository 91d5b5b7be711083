# The set-up that the other scripts source. Each step does nothing when it has been done before.
#
# PYTHON chooses the interpreter for a new environment. LAMELLA_VENV names an environment that you
# manage yourself, to be used as it is instead of .venv.

set -euo pipefail

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
venv=${LAMELLA_VENV:-$project/.venv}

system_packages=(
  g++ cmake ninja-build pkg-config ccache git
  libfmt-dev libsnappy-dev libzstd-dev liblz4-dev libbrotli-dev libdeflate-dev libxxhash-dev
  libsimdjson-dev libflatbuffers-dev libgtest-dev libgmock-dev libbenchmark-dev
  libre2-dev libutf8proc-dev libcurl4-openssl-dev libssl-dev libpugixml-dev
  libcctz-dev tzdata zlib1g-dev libmd-dev
)

# Lets clones in other folders share compiled objects.
export CCACHE_BASEDIR=$project CCACHE_NOHASHDIR=1
# Without this, ccache caches no object that was compiled with a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros

say() { echo "== $*" >&2; }

# on_huge_pages COMMAND...: compilers and linters run about a tenth faster on such a heap.
on_huge_pages() { GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864 "$@"; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    echo "That needs root, and there is no sudo to run: $*" >&2
    exit 1
  fi
}

# install_packages NAME...: installs those of Debian's packages that are missing.
install_packages() {
  # On other systems, CMake names whatever is missing.
  command -v dpkg-query >/dev/null || return 0
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == ?i* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# unpack_nginx FOLDER: Debian's nginx, not installed, since that would start it on port 80.
unpack_nginx() (
  say "Unpacking nginx in $1"
  mkdir -p "$1" && cd "$1"
  # Which of the two holds the program depends on the release.
  local download=(apt-get download -qq -o APT::Sandbox::User="$(id -un)" nginx-light nginx) package
  "${download[@]}" 2>/dev/null || { as_root apt-get update -qq && "${download[@]}"; } >&2
  for package in *.deb; do dpkg-deb --extract "$package" . && rm "$package"; done
)

# install_servers: what the tests start on loopback. Without micromamba, MinIO's tests skip.
install_servers() {
  local cache=${XDG_CACHE_HOME:-$HOME/.cache}/lamella
  command -v openssl >/dev/null || install_packages openssl
  if ! PATH=$cache/nginx/usr/sbin:/usr/sbin:$PATH command -v nginx >/dev/null &&
    command -v apt-get >/dev/null; then
    unpack_nginx "$cache/nginx"
  fi
  if [[ ! -x $cache/minio/bin/minio ]] && command -v micromamba >/dev/null; then
    say "Installing MinIO in $cache/minio"
    micromamba create --yes --quiet --prefix "$cache/minio" --override-channels -c conda-forge \
      minio-server >&2
  fi
}

create_venv() {
  local python=${PYTHON:-python3} base
  command -v "$python" >/dev/null || install_packages python3
  # Debian ships its Python's headers and venv apart; pyenv's and others' come whole.
  base=$("$python" -c 'import sys; print(sys.base_prefix)')
  if [[ $base == /usr ]]; then install_packages python3-dev python3-venv; fi
  say "Creating $venv"
  "$python" -m venv --clear "$venv"
  "$venv/bin/python" -m pip install --quiet 'pip>=25.1' >&2 # for --group
  touch "$venv/.created"
}

# use_python GROUP...: puts an environment with these groups of pyproject.toml first on PATH.
use_python() {
  export PATH=$venv/bin:$PATH
  [[ -z ${LAMELLA_VENV:-} ]] || return 0
  [[ -e $venv/.created && -x $venv/bin/python ]] || PATH=${PATH#*:} create_venv
  local group
  for group in build "$@"; do
    cmp -s "$project/pyproject.toml" "$venv/.installed-$group" && continue
    say "Installing the Python packages for $group"
    python -m pip install --quiet --disable-pip-version-check \
      --group "$project/pyproject.toml:$group" >&2
    cp "$project/pyproject.toml" "$venv/.installed-$group"
  done
}

# configure PRESET [-DOPTION...]: shows CMake's output only if it fails.
configure() {
  install_packages "${system_packages[@]}"
  local output
  output=$(cd "$project" && cmake --preset "$@" 2>&1) || {
    echo "$output" >&2
    exit 1
  }
}

# configure_with_python PRESET: call use_python first. Makes the built package importable.
configure_with_python() {
  configure "$1" -DLAMELLA_BUILD_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python"
  export PYTHONPATH=$project/build/$1/python${PYTHONPATH:+:$PYTHONPATH}
}

# build PRESET [TARGET...]
build() {
  on_huge_pages cmake --build "$project/build/$1" \
    --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" -- "${@:2}" >&2
}
