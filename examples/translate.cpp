// Translates with a pretrained T5, and fine-tunes it on your own pairs of sentences.
//
//     ./dev run translate --text "The house is wonderful."
//     ./dev run translate --input mine.txt --prefix "translate English to French:"
//     ./dev run translate --train pairs.tsv --save tuned
//
// The network is in t5.hpp.
#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <exception>
#include <filesystem>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string>
#include <tenon/data.hpp>
#include <tenon/tenon.hpp>
#include <tenon/text.hpp>
#include <tenon/train.hpp>
#include <utility>
#include <vector>

#include "command_line/command_line.hpp"
#include "model_folder.hpp"
#include "optional_hooks.hpp"
#include "sentence_files.hpp"
#include "t5.hpp"
#include "t5_folder.hpp"
#include "t5_tokenizer.hpp"
#include "training_flags.hpp"

using namespace tenon;
using namespace examples;

namespace {

struct TranslationFlags {
  std::string model = "google-t5/t5-small";
  std::string prefix = "translate English to German:";
  std::vector<std::string> texts;
  std::string input;
  int beams = t5::beam_width;
  int max_tokens = 0;
  bool shows_ids = false;
  std::string train;
  std::string evaluate;
  std::vector<std::string> columns;
  std::filesystem::path save;
};

/// A sentence's tokens. Attention takes memory by the square of their number.
t5::Tokens tokens_of(const Sentence& sentence, const t5::Tokenizer& tokenizer,
                     const std::string& prefix = "") {
  constexpr std::size_t most = 512;
  t5::Tokens tokens = tokenizer.encode(prefix + " " + sentence.text);
  if (tokens.size() <= most) return tokens;
  throw std::runtime_error(sentence.origin + " has " + std::to_string(tokens.size()) +
                           " tokens, and T5 takes 512; split it into sentences");
}

std::size_t longest(std::span<const t5::Tokens> all) {
  return std::ranges::max(all, {}, &t5::Tokens::size).size();
}

/// Each of a search's steps costs time for all that it has room for, so the default is tight.
auto room(const TranslationFlags& flags, std::size_t otherwise) {
  return extent<t5::max_tokens>(flags.max_tokens > 0 ? static_cast<std::size_t>(flags.max_tokens)
                                                     : otherwise);
}

void print_translation(const t5::Tokens& tokens, const t5::Tokenizer& tokenizer, bool shows_ids) {
  std::string line = tokenizer.decode(tokens);
  for (std::size_t at = 0; shows_ids && at < tokens.size(); ++at)
    line += (at == 0 ? '\t' : ' ') + std::to_string(tokens[at]);
  std::puts(line.c_str());
}

/// Prints a line for each sentence. An empty one stays empty. False if any was cut off.
bool translate(Model<t5::T5>& model, const t5::Tokenizer& tokenizer,
               std::span<const Sentence> sentences, const TranslationFlags& flags) {
  std::vector<t5::Tokens> sources;
  for (const Sentence& sentence : sentences) {
    if (!sentence.text.empty()) sources.push_back(tokens_of(sentence, tokenizer, flags.prefix));
  }
  xt::xtensor<std::int64_t, 2> ids;
  if (!sources.empty()) {
    const auto [values, lengths] = pad_sequences(sources);
    const auto search = [&]<Name Output>(const auto& source, const auto& length) {
      return model.run<Output>(feed<"source">(source), feed<"source_length">(length),
                               room(flags, 2 * longest(sources)));
    };
    ids = flags.beams == 1 ? search.template operator()<"greedy">(values, lengths)
                           : search.template operator()<"beams">(values, lengths);
  }
  bool are_whole = true;
  std::size_t item = 0;
  for (const Sentence& sentence : sentences) {
    const t5::Tokens tokens = sentence.text.empty() ? t5::Tokens{} : tokenizer.row_of(ids, item++);
    print_translation(tokens, tokenizer, flags.shows_ids);
    if (tokens.empty() || tokens.back() == t5::special.end) continue;
    std::fprintf(stderr, "the translation of %s is cut off after %zu tokens; see --max-tokens\n",
                 sentence.origin.c_str(), tokens.size());
    are_whole = false;
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw std::runtime_error(std::string("cannot write the translations: ") + std::strerror(errno));
  return are_whole;
}

/// A metric: chrF against the targets as the file has them, which their tokens may not spell.
struct TranslationScore : ChrF {
  static constexpr Goal goal = Goal::maximize;
  const t5::Tokenizer* tokenizer;
  std::span<const SentencePair> pairs;

  void add(const auto& generated, const auto& numbers) {
    for (std::size_t item = 0; item < generated.shape()[0]; ++item) {
      ChrF::add(tokenizer->decode(tokenizer->row_of(generated, item)),
                pairs[static_cast<std::size_t>(numbers(item))].target.text);
    }
  }
};

/// Those to train on come first.
struct Pairs {
  std::vector<SentencePair> all;
  std::size_t for_training = 0;
};

/// With no file to evaluate on, a tenth of the training pairs is held out.
Pairs read_all_pairs(const TranslationFlags& flags, std::uint64_t seed) {
  Pairs pairs;
  if (!flags.train.empty()) {
    const std::vector<SentencePair> read = read_pairs(flags.train, flags.columns);
    for (const std::size_t at : shuffled_indices(read.size(), {.seed = seed}))
      pairs.all.push_back(read[at]);
    pairs.for_training = flags.evaluate.empty() ? read.size() * 9 / 10 : read.size();
    if (pairs.for_training == 0)
      throw std::runtime_error("'" + flags.train + "' has one pair, too few to hold one out");
  }
  if (!flags.evaluate.empty()) {
    const std::vector<SentencePair> read = read_pairs(flags.evaluate, flags.columns);
    pairs.all.insert(pairs.all.end(), read.begin(), read.end());
  }
  return pairs;
}

std::vector<std::size_t> counting(std::size_t first, std::size_t end) {
  std::vector<std::size_t> numbers(end - first);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

/// Evaluates, and trains if there are pairs for that. False if the training was stopped.
bool learn(Model<t5::T5>& model, const std::filesystem::path& folder,
           const t5::Tokenizer& tokenizer, const Pairs& pairs, const TranslationFlags& flags,
           const TrainingFlags& training_flags) {
  std::vector<t5::Tokens> sources;
  std::vector<t5::Tokens> targets;
  std::vector<int> numbers;
  for (const auto& [source, target] : pairs.all) {
    numbers.push_back(static_cast<int>(sources.size()));
    sources.push_back(tokens_of(source, tokenizer, flags.prefix));
    targets.push_back(tokens_of(target, tokenizer));
  }
  const auto all = dataset(feed<"source">(padded<"source_length">(sources)),
                           feed<"target">(padded<"target_length">(targets)), feed<"pair">(numbers));
  const auto held_out =
      all.subset(counting(pairs.for_training, all.size())).batches(training_flags.batch_size);
  const auto most_tokens = room(flags, 2 * longest(std::span(sources).subspan(pairs.for_training)));
  const TranslationScore score{{}, &tokenizer, pairs.all};

  std::printf("training_pairs=%zu held_out_pairs=%zu\n", pairs.for_training,
              all.size() - pairs.for_training);
  const Figures before = evaluate(model, held_out, most_tokens,
                                  metric<"beams", "pair">("chrf", TranslationScore(score)));
  std::printf("loss=%.5f chrf=%.2f\n", before["loss"], before["chrf"]);
  std::fflush(stdout);
  if (pairs.for_training == 0) return true;

  OptionalHooks hooks(training_flags, "validation_chrf");
  model.set<"train.learning_rate">(training_flags.learning_rate);
  const auto batches = all.subset(counting(0, pairs.for_training))
                           .template bucketed_batches<"source">(training_flags.batch_size,
                                                                {.seed = training_flags.seed});
  const FitResult result = fit(
      model, batches, {.epochs = training_flags.epochs}, validation(held_out), most_tokens,
      validation_metric<"beams", "pair">("chrf", TranslationScore(score)), CosineDecay{},
      StopOnNan(), ShowProgress(), hooks.checkpoints, hooks.signals, hooks.board, hooks.log,
      SameSetup{"prefix", flags.prefix}, SameSetup{"set of pairs or seed", checksum_of(pairs.all)},
      SameSetup{"model", hooks.checkpoints ? t5::checksum_of_model(folder) : ""});
  if (result.stop_reason) return false;
  std::printf("tuned_loss=%.5f tuned_chrf=%.2f\n", result.figures["validation_loss"],
              result.figures["validation_chrf"]);
  return true;
}

/// Returns the exit status. A fault in the sentences or the model shows before the long work.
int run(const TranslationFlags& flags, const TrainingFlags& training_flags) {
  std::vector<Sentence> sentences;
  if (!flags.input.empty()) sentences = read_sentences(flags.input);
  for (const std::string& text : flags.texts)
    sentences.push_back(checked_sentence(text, "--text " + std::to_string(sentences.size() + 1)));
  checked_sentence(flags.prefix, "--prefix");
  const Pairs pairs = read_all_pairs(flags, training_flags.seed);

  const std::filesystem::path folder =
      model_folder(flags.model, {t5::config_file, t5::pieces_file, t5::weights_file});
  const t5::Tokenizer tokenizer(folder / t5::pieces_file);
  for (const Sentence& sentence : sentences) tokens_of(sentence, tokenizer, flags.prefix);
  if (!flags.save.empty()) {
    std::filesystem::create_directories(flags.save);
    if (std::filesystem::equivalent(flags.save, folder))
      throw std::runtime_error("--save needs another folder than the model's own");
  }
  Model<t5::T5> model = t5::load_model(folder, tokenizer, model_options(training_flags));

  if (!pairs.all.empty() && !learn(model, folder, tokenizer, pairs, flags, training_flags))
    return stopped_status();
  if (!flags.save.empty()) t5::save_model(model, flags.save, folder);
  bool are_whole = true;
  for (std::span<const Sentence> rest = sentences; !rest.empty();) {
    const std::size_t count = std::min<std::size_t>(rest.size(), training_flags.batch_size);
    are_whole &= translate(model, tokenizer, rest.first(count), flags);
    rest = rest.subspan(count);
  }
  if (!are_whole) t5::require_finite_weights(model);  // With NaN, a search never finds the end.
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  TranslationFlags flags;
  TrainingFlags training_flags{.epochs = 3, .batch_size = 16, .learning_rate = 3e-4F};
  CommandLine app("Translates with T5, and fine-tunes it on pairs of sentences.");
  app.add("--model", &flags.model, "A folder, or the name of a model on huggingface.co");
  app.add("--prefix", &flags.prefix, "Names the task; t5-small also knows French and Romanian");
  const Flag text =
      app.add("--text", &flags.texts, "Sentences to translate").as_typed().without_default();
  app.add("--input", &flags.input, "Or a file with one a line, in UTF-8").excludes(text);
  const Flag beams = app.add("--beams", &flags.beams, "1 is a greedy search; evaluation has 4")
                         .among({"1", std::to_string(t5::beam_width)});
  app.add("--max-tokens", &flags.max_tokens,
          "Of a translation; by default twice the longest source")
      .within(1, 1024)
      .without_default();
  app.add_switch("--show-ids", &flags.shows_ids, "Adds a tab and the ids of the tokens");
  const Flag train = app.add("--train", &flags.train,
                             "Fine-tunes on lines of a sentence, a tab and its translation");
  app.add("--evaluate", &flags.evaluate,
          "Pairs for the loss and chrF; by default a tenth of those");
  app.add("--columns", &flags.columns, "SOURCE,TARGET, if the pairs are in a table with a header")
      .comma_separated()
      .without_default();
  app.add("--save", &flags.save, "A folder for the fine-tuned model")
      .needs(train)
      .without_default();
  add_flags(app, training_flags);
  for (const char* name : {"--epochs", "--learning-rate", "--checkpoint-dir", "--log-dir"})
    app[name].needs(train);
  app.remove("--device");
  app.remove("--device-index");
  if (const auto status = app.parse(argc, argv)) return *status;

  if (train.is_given() && flags.train.empty()) throw std::runtime_error("--train names no file");
  if (app["--save"].is_given() && flags.save.empty())
    throw std::runtime_error("--save names no folder");
  const bool has_pairs = !flags.train.empty() || !flags.evaluate.empty();
  const bool has_sentences = text.is_given() || !flags.input.empty();
  if (!flags.columns.empty() && flags.columns.size() != 2)
    throw std::runtime_error("--columns needs two names, as in --columns english,german");
  if (has_pairs && !has_sentences && beams.is_given() && flags.beams == 1)
    throw std::runtime_error("--beams is for --text and --input; evaluation always has 4 beams");
  if (!has_pairs && !has_sentences)
    throw std::runtime_error("give --text, --input, --train or --evaluate; see --help");
  return run(flags, training_flags);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
