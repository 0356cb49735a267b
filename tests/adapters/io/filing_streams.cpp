// Writes and reads through C++ streams.
#include <fstream>
#include <string>

int main() {
    {
        std::ofstream out("streams.dat");
        for (int i = 0; i < 20000; i++)
            out << i << '\n';
        out << std::string(50000, 'x');
    }
    std::ifstream in("streams.dat");
    long lines = 0;
    for (std::string line; std::getline(in, line);)
        lines++;
    return lines != 20001;
}
