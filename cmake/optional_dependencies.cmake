# Libraries that only one component needs. A missing one is an error only in a project that links
# to that component.

find_package(ZLIB QUIET) # tenon::data, tenon::io
find_package(nlohmann_json 3.10 QUIET) # tenon::io
