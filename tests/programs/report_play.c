/* Plays the script in the file that the argument names. */
#include "report_player.h"

int main(int argc, char **argv) {
    CHECK(argc == 2);
    play_file(argv[1]);
    return 0;
}
