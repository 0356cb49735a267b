/* Sets a label for each pair of arguments, and prints what became of it. */
#include <stdio.h>
#include <takt/takt.h>

int main(int count, char **words) {
    for (int i = 1; i + 1 < count; i += 2)
        puts(takt_meta_set(words[i], words[i + 1]) ? takt_error() : "set");
    return takt_meta_set(NULL, "") == 0;
}
