# Sourced by the scripts beside it: what pleach needs from Debian, and a way to get it.
# shellcheck shell=bash disable=SC2034

BUILD_PACKAGES=(gcc libc6-dev make cmake pkg-config libisl-dev libgmp-dev libreadline-dev
  libncurses-dev libglib2.0-dev libyaml-dev libjansson-dev libclang-19-dev
  libvulkan-dev glslang-tools mesa-vulkan-drivers)
TEST_PACKAGES=(python3 tmux valgrind clang-19 llvm-19 libpolly-19-dev libomp-19-dev
  libclang-rt-19-dev vulkan-validationlayers librsvg2-bin zsh man-db dpkg-dev file time
  git python3-pip g++ slurmctld slurmd slurm-client munge)

install_missing() {
  local missing=() package as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing with apt-get: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}
