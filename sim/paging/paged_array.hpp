#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "sim/paging/scratch.hpp"

namespace rackcast {

struct Paging {
  OpenScratch open;
  std::size_t pages = 1;  // that each array keeps in memory
};

// An array that keeps only its latest pages in memory, and the rest in scratch space. It suits work that moves along it
// in a limited number of places. A reference holds only until the array's next use.
template <class T>
class PagedArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit PagedArray(Paging paging) : paging_(std::move(paging)) {}

  std::size_t size() const { return size_; }
  // It only grows. New elements are T{}.
  void resize(std::size_t count) {
    size_ = count;
    frame_of_.resize((count + page_size - 1) / page_size, blank);
  }
  void push_back(const T& value) {
    resize(size_ + 1);
    (*this)[size_ - 1] = value;
  }

  T operator[](std::size_t index) const { return frame_with(index / page_size).values[index % page_size]; }
  T& operator[](std::size_t index) {
    Frame& frame = frame_with(index / page_size);
    frame.changed = true;
    return frame.values[index % page_size];
  }

 private:
  static constexpr std::size_t page_size = 128;
  static constexpr std::int32_t blank = -1, stored = -2;  // of a page that is in no frame

  struct Frame {
    std::array<T, page_size> values{};
    std::size_t page = 0;
    bool changed = false;
  };
  static constexpr std::size_t page_bytes = sizeof(Frame::values);

  Frame& frame_with(std::size_t page) const {
    if (frame_of_[page] < 0) bring_in(page);
    return *frames_[frame_of_[page]];
  }

  // The page that came in first makes room.
  void bring_in(std::size_t page) const {
    const std::size_t turn = turns_++ % paging_.pages;
    if (turn == frames_.size()) {
      frames_.push_back(std::make_unique<Frame>());
    } else {
      put_away(*frames_[turn]);
    }
    Frame& frame = *frames_[turn];
    if (frame_of_[page] == stored) {
      scratch_->read(page * page_bytes, {reinterpret_cast<char*>(frame.values.data()), page_bytes});
    } else {
      frame.values.fill(T{});
    }
    frame.page = page;
    frame.changed = frame_of_[page] == blank;
    frame_of_[page] = static_cast<std::int32_t>(turn);
  }

  void put_away(const Frame& frame) const {
    if (frame.changed) {
      if (!scratch_) scratch_ = paging_.open();
      scratch_->write(frame.page * page_bytes, {reinterpret_cast<const char*>(frame.values.data()), page_bytes});
    }
    frame_of_[frame.page] = stored;
  }

  Paging paging_;
  std::size_t size_ = 0;
  mutable std::vector<std::int32_t> frame_of_;  // by page
  mutable std::vector<std::unique_ptr<Frame>> frames_;
  mutable std::size_t turns_ = 0;
  mutable std::unique_ptr<Scratch> scratch_;
};

}  // namespace rackcast
