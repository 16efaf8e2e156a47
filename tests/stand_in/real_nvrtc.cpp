// `real_nvrtc LIBRARY OPTION...` compiles its standard input to machine code with NVIDIA's NVRTC, which needs no GPU.

#include <cstdio>
#include <dlfcn.h>
#include <iostream>
#include <string>

int main(int count, char** arguments) {
    void* library = dlopen(arguments[1], RTLD_LAZY);
    if (!library) return puts(dlerror()), 1;
    auto call = [=](const char* name, auto... values) { return ((int (*)(decltype(values)...))dlsym(library, name))(values...); };
    std::string source;
    std::getline(std::cin, source, '\0');
    void* program;
    size_t log_size = 0, cubin_size = 0;
    if (call("nvrtcCreateProgram", &program, source.c_str(), "module.cu", 0, nullptr, nullptr)) return 1;
    int status = call("nvrtcCompileProgram", program, count - 2, arguments + 2);
    call("nvrtcGetProgramLogSize", program, &log_size);
    std::string log(log_size, '\0');
    call("nvrtcGetProgramLog", program, log.data());
    call("nvrtcGetCUBINSize", program, &cubin_size);
    if (status == 0 && cubin_size > 0) return 0;
    return printf("The real NVRTC gives status %d:\n%s\n", status, log.c_str()), 1;
}
