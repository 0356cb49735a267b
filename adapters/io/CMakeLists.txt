takt_adapter(io calls.c stdio.c)
target_link_libraries(takt_adapter_io PRIVATE takt_base)
# A thread can be cancelled in these calls, and a sanitizer's runtime makes them as it starts.
target_compile_options(takt_adapter_io PRIVATE -fno-sanitize=all -fasynchronous-unwind-tables)
target_link_options(takt_adapter_io PRIVATE LINKER:-z,now)
