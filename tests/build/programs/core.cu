// The core under nvcc: a model trains on the host, and each of its kernels also compiles as device
// code. No GPU is needed to run this.
#include <support/plain_device.hpp>
#include <tenon/tenon.hpp>
#include <vector>

using namespace tenon;

template <class Body>
__global__ void one_element(detail::ElementPort port) {
  detail::run_body<Body>(port);
}

struct AlsoOnGpu : support::PlainDevice<Epilogues::any> {
  using PlainDevice::PlainDevice;
  static inline const void* volatile compiled = nullptr;
  static inline volatile bool has_gpu = false;

  template <class Kernel>
  static void launch(Kernel kernel, const detail::Launch& launch) {
    if constexpr (requires { typename Kernel::body; })
      compiled = reinterpret_cast<const void*>(&one_element<typename Kernel::body>);
    PlainDevice::launch(kernel, launch);
  }

  /// What a CUDA policy does with a user's kernel. Here it is only compiled.
  template <class K, class... Types>
  static void launch(detail::RoutineKernel<Opaque<K>, Types...> kernel,
                     const detail::Launch& launch) {
    if (has_gpu)
      detail::with_kernel_arrays(kernel, launch,
                                 [](auto... arrays) { K::cuda(cudaStream_t{}, arrays...); });
    PlainDevice::launch(kernel, launch);
  }
};

__global__ void to_float(KernelArray<float> result, KernelArray<const std::uint8_t> x) {
  for (std::size_t i = threadIdx.x; i < result.size(); i += blockDim.x) result[i] = x[i];
}

struct ToFloat {
  static constexpr const char* name = "to_float";

  static void cpu(KernelArray<float> result, KernelArray<const std::uint8_t> x) {
    std::copy(x.begin(), x.end(), result.begin());
  }
  static void cuda(cudaStream_t stream, KernelArray<float> result,
                   KernelArray<const std::uint8_t> x) {
    to_float<<<1, 256, 0, stream>>>(result, x);
  }
};

inline constexpr Dim<"frames"> frames;
inline constexpr Dim<"width"> width;

struct Net {
  static constexpr void define(Graph<Net>& g) {
    auto xs =
        opaque<ToFloat, float, frames, batch, 2>(input<std::uint8_t, frames, batch, 2>(g, "xs"));
    const auto cell = [](auto h, auto x) {
      return std::pair{tanh(dense<2 * width>("in", x) + h), h};
    };
    auto last = scan(cell, constant<float, batch, 2 * width>(g, 0), xs).first;
    auto logits = dense<3>("out", dropout("drop", relu(sigmoid(last) - 0.4F), 0.1));
    auto loss = mean(cross_entropy(logits, input<int, batch>(g, "label")));
    output("loss", loss);
    output("best", argmax<1>(logits));
    action(g, "train", Adam{.learning_rate = 0.05}.minimize(loss));
  }
};

/// It is only recorded and expanded.
struct Vocabulary {
  static constexpr void define(Graph<Vocabulary>& g) {
    auto words = embedding<9, 4>("words", input<int, batch, frames>(g, "ids"), {.sparse = true});
    auto mixed = transformer_block<2, 8>("block", words, {.causal = true});
    constexpr RecurrentOptions options{
        .layers = 2, .batch_first = true, .dropout = 0.1, .stateful = true};
    mixed = lstm<4, options>("lstm", mixed, Lengths{input<int, batch>(g, "lengths")}).output;
    auto images = conv2d<4, Sides{3, 1}, ConvOptions{.padding = same}>(
        "conv", unsqueeze<1>(pad<1, 1>(mixed)));
    auto [left, right] = chunk<1, 2>(global_max_pool(avg_pool2d<2>(batch_norm("norm", images))));
    auto best = top_k<2>(concat<1>(cumsum<1>(left), right)).first;
    action(g, "train", AdamW{}.minimize(variance(best) + norm(best), {.clip_norm = 1}));
  }
};

static_assert(sizeof(graph_t<Net>) > 0);

int main() {
  const Model<Vocabulary, AlsoOnGpu> vocabulary;
#ifdef USE_CPU
  Model<Net> model({.seed = 1}, extent<width>(8));
#else
  Model<Net, AlsoOnGpu> model({.seed = 1}, extent<width>(8));
#endif
  const std::vector<std::uint8_t> xs{1, 0, 0, 1, 1, 0, 0, 1};
  const std::vector<int> labels{2, 1};
  for (int i = 0; i < 100; ++i) model.run<"train">(feed<"xs">(xs), feed<"label">(labels));
  const auto [loss, best] = model.run<"loss", "best">(feed<"xs">(xs), feed<"label">(labels));
  return loss < 0.1 && best(0) == 2 && best(1) == 1 ? 0 : 1;
}
