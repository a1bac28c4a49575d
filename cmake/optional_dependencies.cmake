# Libraries that only one component needs. A missing one is an error only in a project that links
# to that component.

find_package(ZLIB QUIET) # tenon::data
