/* What the C++ headers share. None of it is for direct use. */
#ifndef TAKT_COMMON_HPP
#define TAKT_COMMON_HPP

#if __cplusplus < 201703L
#error "takt's C++ headers need C++17; <takt/takt.h> works in any C++"
#endif

#include <exception>
#include <string>
#include <string_view>

/* With -finstrument-functions, a function that opened a region would close it again on return. */
#define TAKT_UNSEEN_ __attribute__((always_inline, no_instrument_function)) inline

/* Keeps the two kinds of object file apart when a program has both. */
#ifdef TAKT_DISABLE
#define TAKT_VARIANT_ disabled_
#else
#define TAKT_VARIANT_ enabled_
#endif

namespace takt {
inline namespace TAKT_VARIANT_ {

/* The base of whatever belongs to one block. */
struct pinned_ {
    pinned_() = default;
    pinned_(const pinned_ &) = delete;
    pinned_ &operator=(const pinned_ &) = delete;
};

/* A view as a C string. A short one stays off the heap, and so out of its counters. */
class text_ : pinned_ {
  public:
    explicit text_(std::string_view view) {
        if (view.size() < sizeof room_)
            room_[view.copy(room_, view.size())] = 0;
        else
            long_ = view;
    }
    const char *get() const {
        return long_.empty() ? room_ : long_.c_str();
    }

  private:
    char room_[256];
    std::string long_;
};

template <class Result, class Function>
Result guarded_(Function &&function, [[maybe_unused]] Result otherwise) {
#ifdef __cpp_exceptions
    try {
        return function();
    } catch (...) {
        if (!std::current_exception()) /* The thread is being cancelled. */
            throw;
        return otherwise;
    }
#else
    return function();
#endif
}

} // namespace TAKT_VARIANT_
} // namespace takt

#endif
