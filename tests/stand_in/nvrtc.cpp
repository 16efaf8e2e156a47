// The part of libnvrtc that flatwork calls. The script `compile` does the work.

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <spawn.h>
#include <sstream>
#include <string>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

namespace {

enum Status { SUCCESS, COMPILATION = 6, INTERNAL_ERROR = 11 };

constexpr int ARCHITECTURES[] = {75, 80, 86, 89, 90, 100, 120};

struct Program {
    std::string source, log, image;
};

// Reads a file and removes it.
std::string take(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    unlink(path.c_str());
    return text.str();
}

// Runs a command without the sanitizer that this process has preloaded.
bool succeeds(std::vector<const char*> command) {
    std::vector<char*> environment;
    for (char** entry = environ; *entry; entry++) {
        if (strncmp(*entry, "LD_PRELOAD=", 11)) environment.push_back(*entry);
    }
    command.push_back(nullptr), environment.push_back(nullptr);
    int child, status;
    if (posix_spawn(&child, command[0], nullptr, nullptr, (char**)command.data(), environment.data())) return false;
    return waitpid(child, &status, 0) == child && status == 0;
}

} // namespace

extern "C" {

Status nvrtcVersion(int* major, int* minor) { return *major = 13, *minor = 0, SUCCESS; }
Status nvrtcGetNumSupportedArchs(int* count) { return *count = std::size(ARCHITECTURES), SUCCESS; }
Status nvrtcGetSupportedArchs(int* list) { return memcpy(list, ARCHITECTURES, sizeof ARCHITECTURES), SUCCESS; }
Status nvrtcDestroyProgram(Program** program) { return delete *program, SUCCESS; }
Status nvrtcGetProgramLogSize(Program* program, size_t* size) { return *size = program->log.size() + 1, SUCCESS; }
Status nvrtcGetProgramLog(Program* program, char* log) { return strcpy(log, program->log.c_str()), SUCCESS; }
Status nvrtcGetCUBINSize(Program* program, size_t* size) { return *size = program->image.size(), SUCCESS; }
Status nvrtcGetCUBIN(Program* program, char* image) { return program->image.copy(image, std::string::npos), SUCCESS; }

Status nvrtcCreateProgram(Program** program, const char* source, const char* name, int, void*, void*) {
    return *program = new Program{"#line 1 \"" + std::string(name) + "\"\n" + source, "", ""}, SUCCESS;
}

Status nvrtcCompileProgram(Program* program, int count, const char** options) {
    std::string directory = getenv("STAND_IN_BUILD") + std::string("/module.XXXXXX");
    if (!mkdtemp(directory.data())) return INTERNAL_ERROR;
    std::ofstream(directory + "/source") << program->source;
    std::vector<const char*> command = {getenv("STAND_IN_COMPILE"), directory.c_str()};
    command.insert(command.end(), options, options + count);
    bool compiled = succeeds(command);
    std::string library = take(directory + "/library");
    size_t size = library.size();
    program->image = std::string((char*)&size, sizeof size) + library;
    program->log = take(directory + "/log");
    take(directory + "/source"), rmdir(directory.c_str());
    return compiled ? SUCCESS : COMPILATION;
}

} // extern "C"
