// The text made from a call, a thread or a file, kept for the next events that have the same one.
#pragma once

#include <array>
#include <bitset>
#include <memory>
#include <string>

#include "model/calls.h"
#include "model/fields.h"

namespace dio {

// `Texts` are the members of Subject that point into a block, and so have to be copied.
template <class Subject, class Fragment, std::string_view Subject::*... Texts>
class FragmentCache {
 public:
  // `hash` only picks a slot. The fragment is cleared if the slot held another subject's.
  Fragment& of(const Subject& subject, uint64_t hash) {
    std::unique_ptr<Slot>& slot = slots_[hash % slots_.size()];
    if (slot && slot->subject == subject) return slot->fragment;
    if (!slot) slot = std::make_unique<Slot>();
    slot->subject = subject;
    size_t index = 0;
    ((slot->subject.*Texts = slot->texts[index++].assign(subject.*Texts)), ...);
    slot->fragment.clear();
    return slot->fragment;
  }

 private:
  struct Slot {
    Subject subject;
    std::array<std::string, sizeof...(Texts)> texts;
    Fragment fragment;
  };
  std::array<std::unique_ptr<Slot>, 64> slots_;
};

// A writer's runs of fields that follow from one call, thread or file, by the field that each run starts at.
struct Fragments {
  void clear() { made.reset(); }
  std::bitset<kEventFields.size()> made;
  std::array<std::string, kEventFields.size()> texts;
};

class EventFragments {
 public:
  // By FieldScope. The last is null without a file.
  std::array<Fragments*, 3> of(const Event& event) {
    std::unique_ptr<Fragments>& call = calls_[event.call->id];
    if (!call) call = std::make_unique<Fragments>();
    return {call.get(), &threads_.of(*event.thread, event.thread->tid),
            event.file != nullptr ? &files_.of(*event.file, event.file->tag) : nullptr};
  }

 private:
  std::vector<std::unique_ptr<Fragments>> calls_{call_id_limit()};
  FragmentCache<Thread, Fragments, &Thread::name, &Thread::process_name, &Thread::title, &Thread::container_id,
                &Thread::container_name, &Thread::container_image, &Thread::pod, &Thread::pod_namespace,
                &Thread::volumes>
      threads_;
  FragmentCache<File, Fragments, &File::path, &File::label, &File::filesystem> files_;
};

}  // namespace dio
