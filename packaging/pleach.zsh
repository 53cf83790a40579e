#compdef pleach

# Offers the names, with their descriptions, that a command of pleach lists.
_pleach_listed() {
  local -a choices
  choices=(${(f)"$(_call_program $1 pleach -e $2 | sed -n 's/^\(  \|load \)\([^ ]\+\) \+/\2:/p')"})
  _describe -t $1 $1 choices
}

_pleach_inputs() {
  _alternative 'files:file:_files' 'examples:example:{_pleach_listed examples load}'
}

if [[ $words[2] == cc ]] && ((CURRENT > 2)); then
  shift 2 words
  ((CURRENT -= 2))
  _normal
  return
fi

_arguments -S \
  '*-e[run a command, and then exit]:command:{_pleach_listed commands help}' \
  '*-f[run the commands in a file, and then exit]:script:_files' \
  '-i[stay interactive after those]' \
  '*-I+[for C, look for headers there]:folder:_directories' \
  '*-D+[for C, define a macro]:NAME[=VALUE]:' \
  '*-U+[for C, undefine a macro]:NAME:' \
  '*-isystem[for C, look for system headers there]:folder:_directories' \
  '*-iquote[for C, look for quoted headers there]:folder:_directories' \
  '*-include[for C, read this header first]:header:_files' \
  '*--set=[give $NAME a value in commands]:NAME=VALUE:' \
  '--json[print one JSON object for each command]' \
  '--keep-going[go on after a command fails]' \
  '--plain[use a plain prompt instead of the explorer]' \
  '(- *)--help[show the usage]' \
  '(- *)--version[show the version]' \
  '*:input:_pleach_inputs'
