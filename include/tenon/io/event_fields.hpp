// The numbers in TensorBoard's .proto files: a namespace for each message or enumeration.
#pragma once

namespace tenon::detail::tensorboard {

namespace event {
inline constexpr unsigned wall_time = 1, step = 2, file_version = 3, graph_def = 4, summary = 5,
                          session_log = 7;
}
namespace session_log {
inline constexpr unsigned status = 1;
inline constexpr int start = 1;
}  // namespace session_log
namespace summary {
inline constexpr unsigned value = 1;
}
namespace summary_value {
inline constexpr unsigned tag = 1, simple_value = 2, obsolete_histogram = 3, image = 4, histo = 5,
                          tensor = 8, metadata = 9;
}
namespace summary_metadata {
inline constexpr unsigned plugin_data = 1;
}
namespace plugin_data {
inline constexpr unsigned plugin_name = 1;
}
namespace image {
inline constexpr unsigned height = 1, width = 2, colorspace = 3, encoded = 4;
}
namespace histogram {
inline constexpr unsigned min = 1, max = 2, num = 3, sum = 4, sum_squares = 5, bucket_limit = 6,
                          bucket = 7;
}
namespace tensor {
inline constexpr unsigned dtype = 1, shape = 2, string_val = 8;
}
namespace tensor_shape {
inline constexpr unsigned dim = 2;
}
namespace dim {
inline constexpr unsigned size = 1, name = 2;
}
namespace data_type {
inline constexpr int float32 = 1, float64 = 2, int32 = 3, uint8 = 4, string = 7, int64 = 9,
                     boolean = 10;
}
namespace graph_def {
inline constexpr unsigned node = 1;
}
namespace node_def {
inline constexpr unsigned name = 1, op = 2, input = 3, attr = 5;
}
namespace map_entry {
inline constexpr unsigned key = 1, value = 2;
}
namespace attr_value {
inline constexpr unsigned list = 1, s = 2, type = 6;
}
namespace list_value {
inline constexpr unsigned shape = 7;
}

}  // namespace tenon::detail::tensorboard
