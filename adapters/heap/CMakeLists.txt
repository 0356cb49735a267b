takt_adapter(heap allocator.c malloc.c new.c)
# The loader calls malloc before a sanitizer's runtime has started. Exceptions pass through new.
target_compile_options(takt_adapter_heap PRIVATE -fno-sanitize=all -fno-builtin
                       -fasynchronous-unwind-tables)
target_link_options(takt_adapter_heap PRIVATE LINKER:-z,now)
