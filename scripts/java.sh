# shellcheck shell=bash
# Finds a Java for ./dev and bin/millrace, which both source this file. It runs on bash 3.2.

readonly JAVA_NEEDED=25

# Prints the file that $1 leads to through any symbolic links. Older macOS has no readlink -f.
follow_links() {
  local path=$1 target
  while [[ -L $path ]]; do
    target=$(readlink "$path")
    [[ $target == /* ]] || target=$(dirname "$path")/$target
    path=$target
  done
  printf '%s\n' "$path"
}

# Succeeds if $1 is the home of a Java that is new enough and has the program $2.
# Reading the release file spares every command the start of a JVM.
is_usable_java() {
  local line
  [[ -x $1/bin/$2 && -r $1/release ]] || return 1
  while IFS= read -r line; do
    if [[ $line =~ ^JAVA_VERSION=\"([0-9]+) ]]; then
      ((BASH_REMATCH[1] >= JAVA_NEEDED))
      return
    fi
  done <"$1/release"
  return 1
}

# Prints the home of a usable Java that has the program $1 (java or javac), or fails.
# $2 is the directory in which ./dev installs tools.
find_java_home() {
  local program=$1 tools=$2 home launcher
  if is_usable_java "${JAVA_HOME:-}" "$program"; then
    printf '%s\n' "$JAVA_HOME"
    return
  fi
  local homes=()
  while IFS= read -r launcher; do
    launcher=$(follow_links "$launcher")
    homes+=("${launcher%/*}/..")
  done < <(type -ap "$program")
  homes+=("$tools/jdk/lib/jvm" "${CONDA_PREFIX:-/opt/conda}/lib/jvm")
  if [[ -x /usr/libexec/java_home ]]; then
    homes+=("$(/usr/libexec/java_home -v "$JAVA_NEEDED+" 2>/dev/null || true)")
  fi
  homes+=(
    /usr/lib/jvm/* /usr/lib64/jvm/* /usr/java/* /opt/java/* /opt/*jdk* /usr/local/*jdk*
    "${SDKMAN_DIR:-${HOME:-}/.sdkman}"/candidates/java/*
    "${HOME:-}"/{.jdks,.asdf/installs/java,.local/share/mise/installs/java,.gradle/jdks}/*
    {/opt/homebrew,/usr/local}/opt/openjdk*/libexec/openjdk.jdk/Contents/Home
    /home/linuxbrew/.linuxbrew/opt/openjdk*/libexec
    {"${HOME:-}",}/Library/Java/JavaVirtualMachines/*/Contents/Home
  )
  for home in "${homes[@]}"; do
    if is_usable_java "$home" "$program"; then
      (CDPATH='' cd -P -- "$home" && pwd)
      return
    fi
  done
  return 1
}

# Java decodes arguments and file names by the locale, and under the C locale loses all but ASCII.
prefer_utf8_locale() {
  case ${LC_ALL:-${LC_CTYPE:-${LANG:-C}}} in
    C | POSIX) [[ $OSTYPE != linux* ]] || export LC_ALL=C.UTF-8 ;;
  esac
}
