takt_adapter(heap allocator.c deep.c malloc.c mappings.c new.c)
target_link_libraries(takt_adapter_heap PRIVATE takt_base)
# The loader calls malloc before a sanitizer's runtime has started. Exceptions pass through new.
target_compile_options(takt_adapter_heap PRIVATE -fno-sanitize=all -fno-builtin
                       -fasynchronous-unwind-tables)
target_link_options(takt_adapter_heap PRIVATE LINKER:-z,now)
