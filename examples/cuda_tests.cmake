# The tests of the programs NAME_cuda. All have the label "cuda", and those that need a GPU "gpu".

add_executable(with_gpu ${scripts}/with_gpu.cu)
set_source_files_properties(${scripts}/with_gpu.cu PROPERTIES LANGUAGE CXX) # It has no kernel.
target_link_libraries(with_gpu PRIVATE CUDA::cudart tenon_warnings)
add_dependencies(cuda_examples with_gpu)

function(add_cuda_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS cuda)
endfunction()

# Skipped without a GPU, or without the folder after NEEDS.
function(add_gpu_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "PASS;NEEDS" COMMAND)
  if(test_NEEDS AND NOT EXISTS ${test_NEEDS})
    set(test_COMMAND sh -c "echo 'skipped, since ${test_NEEDS} is missing' && exit 77")
  endif()
  add_test(NAME ${name} COMMAND with_gpu ${test_COMMAND})
  set_tests_properties(${name} PROPERTIES LABELS "cuda;gpu" SKIP_RETURN_CODE 77)
  if(test_PASS)
    set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${test_PASS}")
  endif()
endfunction()

foreach(name IN LISTS names)
  set(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}_cuda)
endforeach()
set(pictures /usr/share/datasets/fashion-mnist)

add_cuda_test(fashion_mnist_cuda_switches_device
              ${scripts}/switches_device.sh ${fashion_mnist} cpu fashion_mnist)
add_cuda_test(fashion_mnist_cuda_without_gpu ${scripts}/without_gpu.sh ${fashion_mnist} --data pictures)
add_gpu_test(fashion_mnist_cuda_accuracy NEEDS ${pictures} PASS ${mlp_is_accurate}
             COMMAND ${fashion_mnist})
add_gpu_test(fashion_mnist_cuda_cnn_learns NEEDS ${pictures} PASS ${cnn_has_learned}
             COMMAND ${fashion_mnist} --model cnn --epochs 1)
add_gpu_test(fashion_mnist_cuda_survives_kills NEEDS ${pictures}
             COMMAND ${scripts}/survives_kills.sh ${fashion_mnist} --checkpoint-steps 150)

if(TENON_FEW_PROGRAMS)
  return()
endif()

add_cuda_test(spiking_cuda_without_gpu ${scripts}/without_gpu.sh ${spiking} --data pictures)
add_gpu_test(spiking_cuda_accuracy NEEDS ${pictures} PASS ${spiking_is_accurate} COMMAND ${spiking})

# The runs that are killed are longer than the CPU's, so that training outlasts CUDA's start.
add_cuda_test(char_lstm_cuda_without_gpu ${scripts}/without_gpu.sh ${char_lstm} ${short_text})
add_gpu_test(char_lstm_cuda_learns PASS ${text_is_learned} COMMAND ${char_lstm} ${short_text} --epochs 4)
add_gpu_test(char_lstm_cuda_survives_kills
             COMMAND ${scripts}/survives_kills.sh ${char_lstm} ${short_text} --epochs 8
                     --checkpoint-steps 13)

add_cuda_test(spelling_cuda_without_gpu ${scripts}/without_gpu.sh ${spelling} --words ${scripts}/words.txt)
add_gpu_test(spelling_cuda_learns_a_list COMMAND ${scripts}/spelling_lists.sh ${spelling})
add_gpu_test(spelling_cuda_survives_kills
             COMMAND ${scripts}/survives_kills.sh ${spelling} --words ${scripts}/words.txt --epochs 8
                     --checkpoint-steps 25)

add_gpu_test(tune_cuda_searches NEEDS ${pictures} COMMAND ${scripts}/searches.sh ${tune})

add_gpu_test(federated_cuda_learns NEEDS ${pictures} PASS "test_accuracy=0\\.(7[5-9]|8)[0-9]*\n$"
             COMMAND ${federated} --rounds 20 --threads 2)

add_gpu_test(speech_cuda_learns COMMAND ${on_made_up_data} ${speech} Speech)
add_gpu_test(recommender_cuda_learns COMMAND ${on_made_up_data} ${recommender} Recommender)
add_gpu_test(image_folder_cuda_learns COMMAND ${on_made_up_data} ${image_folder} ImageFolder)
