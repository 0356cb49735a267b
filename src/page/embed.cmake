# Joins this folder's files into one page, and writes it to OUTPUT as a C array.
#
# The scripts are modules, so that tools can check each alone. Here they become one: imports go, and
# main.js comes last. So no two may declare one name, or use another's constant while they load.
cmake_minimum_required(VERSION 3.16)

function(join result)
  foreach(file ${ARGN})
    file(READ ${file} text)
    string(REGEX REPLACE "/\\*[^*]*\\*+([^/*][^*]*\\*+)*/" "" text "\n${text}")
    string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
    string(REPLACE "\nexport " "\n" text "${text}")
    string(REGEX REPLACE "\n[ \n]+" "\n" text "${text}")
    string(APPEND all "${text}")
  endforeach()
  set(${result} "${all}" PARENT_SCOPE)
endfunction()

# The SHA-256 of a text in base 64, by which the page's policy allows it and nothing else.
function(digest result text)
  set(digits ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
  string(SHA256 hex "${text}")
  foreach(at RANGE 0 63 3)
    string(SUBSTRING ${hex}00 ${at} 3 bits)
    foreach(part ">> 6" "& 63")
      math(EXPR index "0x${bits} ${part}")
      string(SUBSTRING ${digits} ${index} 1 digit)
      string(APPEND all ${digit})
    endforeach()
  endforeach()
  string(SUBSTRING ${all} 0 43 all)
  set(${result} "sha256-${all}=" PARENT_SCOPE)
endfunction()

set(here ${CMAKE_CURRENT_LIST_DIR})
file(GLOB styles ${here}/*.css)
file(GLOB scripts ${here}/*.js)
list(REMOVE_ITEM scripts ${here}/main.js)
join(STYLE ${styles})
join(SCRIPT ${scripts} ${here}/main.js)
digest(STYLE_DIGEST "${STYLE}")
digest(SCRIPT_DIGEST "${SCRIPT}")
configure_file(${here}/page.html ${OUTPUT}.html @ONLY)

file(READ ${OUTPUT}.html bytes HEX)
string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT}
     "#include \"reader/render/render.h\"\nconst unsigned char html_page[] = {\n${bytes}0};\n")
