# Adds a test whose command starts ranks with ${MPIEXEC_EXECUTABLE}.
function(add_mpi_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  # There may be more ranks than idle cores, and a container's user is often root.
  set_property(TEST ${name} PROPERTY ENVIRONMENT
               OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
               OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_mpi_yield_when_idle=1
               OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader)
  # Open MPI frees little of what it allocates. The same cases run on threads, with leaks checked.
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
endfunction()
