#compdef takt
# Completes takt's commands, flags and choices in zsh. It asks takt for them.

local takt=$words[1] name values help
local -a commands specs

if (( CURRENT == 2 )); then
  commands=(${(f)"$($takt --help | sed -n 's/^  \([a-z]*\)  */\1:/p')"})
  _describe command commands
  return
fi

shift words
(( CURRENT-- ))
while IFS=$'\t' read -r name values help; do
  help=${help//(#m)[][:\\]/\\$MATCH}
  case $values in
    -) specs+=("${name}[$help]") ;;
    \*) specs+=("*$name=[$help]:value:_files") ;;
    *) specs+=("$name=[$help]:choice:(${values//|/ })") ;;
  esac
done < <($takt $words[1] --help=completion 2>/dev/null)

if [[ $words[1] == run ]]; then
  _arguments -S $specs '*::command:_normal'
else
  _arguments -S $specs '*:profile:_files'
fi
