// Mistakes in the use of datasets, in the form that in_define.cpp explains.
#include <tenon/data/dataset.hpp>

using namespace tenon;

int main() {
  const std::vector<std::vector<int>> texts(1);
  const auto all = dataset(feed<"text">(padded(texts)), feed<"label">(texts[0]));
#if defined(BUCKETS_OF_NO_SEQUENCES)  // a field that was made with padded | label
  all.bucketed_batches<"label">(2);
#else
  all.bucketed_batches<"text">(2);
#endif
}
