# Completion of pleach for bash.

# The names that `help` or `load` lists.
_pleach_listed() {
  "$1" -e "$2" 2>/dev/null | awk '/^  [^ ]/ { print $1 } /^load / { print $2 }'
}

_pleach() {
  local word=$2 choices=
  compopt +o default 2>/dev/null
  case $3 in
  -e) choices=$(_pleach_listed "$1" help) ;;
  -D | -U | --set) ;;
  -I | -isystem | -iquote) compopt -o dirnames 2>/dev/null ;;
  -f | -include) compopt -o default 2>/dev/null ;;
  *)
    if [[ $word == -* ]]; then
      choices="-e -f -i -I -D -isystem --set --json --keep-going --plain --help --version"
    else
      compopt -o filenames 2>/dev/null
      mapfile -t COMPREPLY < <(compgen -f -- "$word")
      ((${#COMPREPLY[@]})) && return
      choices="$(_pleach_listed "$1" load)"
      [[ $3 == "$1" ]] && choices+=" cc"
    fi
    ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -F _pleach pleach
