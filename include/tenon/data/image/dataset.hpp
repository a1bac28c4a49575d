// A folder of images, as lazy datasets.
#pragma once

#include <tenon/data/image/augment.hpp>
#include <tenon/data/image/folder.hpp>
#include <tenon/data/image/read.hpp>
#include <tenon/data/image/resize.hpp>
#include <tenon/data/lazy_dataset.hpp>

namespace tenon {

enum class ImageLabels : std::uint8_t { from_folders, none };

struct ImageDatasetOptions {
  std::size_t height = 256;
  std::size_t width = 256;
  std::size_t channels = 3;
  /// Cuts the image to the shape of the result, about its centre, rather than stretch it.
  bool keep_aspect = false;
  Interpolation interpolation = Interpolation::bilinear;
  /// The classes in the order of their labels. By default, the folders in the order of their names.
  std::vector<std::string> classes{};
  /// The share of each class to hold out.
  double validation_split = 0;
  /// Or else a folder to hold out, whose classes are matched by name.
  std::filesystem::path validation_folder{};
  /// Fixes the split, the order and the random changes.
  std::uint64_t seed = 0;
  /// These three are for the training images only.
  bool shuffle = true;
  bool random_flip = false;
  /// A crop keeps from this share to all of the image's sides.
  double random_crop = 1;
  std::size_t threads = 1;
  ImageLimits limits{};
};

template <class Item>
struct ImageDatasets {
  Dataset<Item> training;
  /// Empty without a validation split or folder.
  Dataset<Item> held_out;
  std::vector<std::string> classes;
};

namespace detail::image {

inline Image cut_to_aspect(const Image& image, std::size_t height, std::size_t width) {
  const std::size_t old_height = image.shape()[0];
  const std::size_t old_width = image.shape()[1];
  return center_crop(image, std::clamp<std::size_t>(old_width * height / width, 1, old_height),
                     std::clamp<std::size_t>(old_height * width / height, 1, old_width));
}

/// `random` is null for an image that is held out.
inline xt::xtensor<float, 3> prepared(const std::filesystem::path& path,
                                      const ImageDatasetOptions& options, RecordRandom* random) {
  Image image = read_image(path, {.channels = options.channels, .limits = options.limits});
  if (options.keep_aspect) image = cut_to_aspect(image, options.height, options.width);
  if (random != nullptr && options.random_crop < 1) {
    const double share = random->uniform(options.random_crop, 1);
    const auto side = [&](std::size_t axis) {
      return static_cast<std::size_t>(std::ceil(share * static_cast<double>(image.shape()[axis])));
    };
    image = random_crop(image, side(0), side(1), *random);
  }
  image = resize_image(image, options.height, options.width, options.interpolation);
  if (random != nullptr && options.random_flip) image = random_flip(image, *random);
  return image_planes(image);
}

template <ImageLabels Labels>
auto record_of(const ImageFile& file, const ImageDatasetOptions& options, RecordRandom* random) {
  if constexpr (Labels == ImageLabels::none) {
    return tenon::record(feed<"image">(prepared(file.path, options, random)));
  } else {
    return tenon::record(feed<"image">(prepared(file.path, options, random)),
                         feed<"label">(file.label));
  }
}

/// The files are shuffled, not the pixels, so that takes no memory and resuming decodes nothing.
template <ImageLabels Labels>
auto dataset_of(std::vector<ImageFile> list, const ImageDatasetOptions& options, bool trains) {
  Dataset<ImageFile> files = dataset_from(std::move(list));
  if (trains && options.shuffle) files = files.shuffle({.seed = options.seed});
  const MapOptions how{options.threads, options.seed};
  if (trains && (options.random_flip || options.random_crop < 1)) {
    return files.map(
        [options](const ImageFile& file, RecordRandom& random) {
          return image::record_of<Labels>(file, options, &random);
        },
        how);
  }
  return files.map(
      [options](const ImageFile& file) { return image::record_of<Labels>(file, options, nullptr); },
      how);
}

inline ImageClasses listed(const std::filesystem::path& folder, ImageLabels labels,
                           const std::vector<std::string>& names) {
  if (labels == ImageLabels::none && !names.empty()) fail("images with no labels have no classes");
  ImageClasses found = labels == ImageLabels::none ? ImageClasses{{}, list_images(folder)}
                                                   : list_image_classes(folder, names);
  if (found.files.empty()) {
    fail("'", folder.string(), "' has no images",
         labels == ImageLabels::none ? "" : " in folders that name their classes");
  }
  return found;
}

inline void check_options(const ImageDatasetOptions& options) {
  check_count("the height of images", options.height);
  check_count("the width of images", options.width);
  check_channels(options.channels);
  if (const bool valid = options.random_crop > 0 && options.random_crop <= 1; !valid)
    fail("the random_crop must be above 0, and at most 1");
  if (options.validation_split != 0 && !options.validation_folder.empty())
    fail("images can have a validation_split or a validation_folder, but not both");
}

}  // namespace detail::image

/// Records of "image", float [channels, height, width] from 0 to 1, and "label", an int. The folder
/// is listed now, and each file is read when its turn comes.
///
///     auto [training, held_out, classes] = image_dataset_from_directory(
///         "flowers", {.height = 64, .width = 64, .validation_split = 0.2});
template <ImageLabels Labels = ImageLabels::from_folders>
[[nodiscard]] auto image_dataset_from_directory(const std::filesystem::path& folder,
                                                const ImageDatasetOptions& options = {}) {
  namespace in = detail::image;
  in::check_options(options);
  ImageClasses all = in::listed(folder, Labels, options.classes);
  std::vector<ImageFile> held_out;
  if (options.validation_split != 0)
    held_out = in::split_off(all.files, options.validation_split, options.seed);
  if (!options.validation_folder.empty())
    held_out = in::listed(options.validation_folder, Labels, all.names).files;
  auto training = in::dataset_of<Labels>(std::move(all.files), options, true);
  return ImageDatasets<typename decltype(training)::value_type>{
      std::move(training), in::dataset_of<Labels>(std::move(held_out), options, false),
      std::move(all.names)};
}

}  // namespace tenon
