/* takt for C++17: objects that end what they began, string views as names, and lambdas.
 *
 * It adds to the C API, which it includes. Nothing here throws but for lack of memory: a call that
 * can fail returns 0 or -errno, and takt_error() says why. An exception that leaves a lambda stops
 * there, since it cannot pass through takt. Under nvcc, all of this is for host code. */
#ifndef TAKT_TAKT_HPP
#define TAKT_TAKT_HPP

#include <takt/takt.h>
#include <takt/task.hpp>

#include <atomic>
#include <cstdlib>
#include <limits>

namespace takt {
inline namespace TAKT_VARIANT_ {

/* An empty view may have no address, which C would take for no name. */
TAKT_UNSEEN_ const char *data_(std::string_view name) noexcept {
    return name.data() ? name.data() : "";
}

/* Gives `add` a copy of `value` that lasts for good, unless it fails. The list is there so that
 * leak checkers see the copy. */
template <class Value, class Add> int keep_(Value value, Add add) {
    struct link {
        Value value;
        link *older;
    };
    static std::atomic<link *> newest;
    std::unique_ptr<link> kept(new link{std::move(value), nullptr});
    const int result = add(&kept->value);
    if (result == 0) {
        link *const last = kept.release();
        last->older = newest.exchange(last);
    }
    return result;
}

/** takt_begin and takt_end for any string. */
TAKT_UNSEEN_ void begin(std::string_view name) noexcept {
    takt_begin_n(data_(name), name.size());
}
TAKT_UNSEEN_ void end(std::string_view name) noexcept {
    takt_end_n(data_(name), name.size());
}

/** A region for the object's lifetime, with any string as its name, which need not outlast the
 * constructor. For a literal, TAKT_SCOPE costs less and is as safe under exceptions. */
class [[nodiscard]] scope : pinned_ {
#ifdef TAKT_DISABLE
  public:
    TAKT_UNSEEN_ explicit scope(std::string_view, int = 0) noexcept {
    }
#else
  public:
    TAKT_UNSEEN_ explicit scope(std::string_view name, int level = 0) noexcept
        : site_{TAKT_KEPT_(level) ? takt_site_key_begin_(data_(name), name.size()) : 0, nullptr} {
    }
    TAKT_UNSEEN_ ~scope() {
        if (site_.key)
            takt_site_end_(&site_);
    }

  private:
    takt_site_ site_;
#endif
};

/** Puts the calling thread under a place from takt_context_get, for the object's lifetime. */
class [[nodiscard]] context : pinned_ {
  public:
    TAKT_UNSEEN_ explicit context(takt_context place) noexcept {
        takt_context_enter(place);
    }
    TAKT_UNSEEN_ ~context() {
        takt_context_leave();
    }
};

/** A sampling phase for the object's lifetime. Phases do not nest: each closes the one before. */
class [[nodiscard]] phase : pinned_ {
  public:
    explicit phase(std::string_view name) {
        takt_sample_start(text_(name).get());
    }
    ~phase() {
        takt_sample_stop();
    }
};

/** A handle of the counter with this name. It serves every thread, and may be copied. */
class counter {
  public:
    explicit counter(std::string_view name) : handle_(takt_counter_get(text_(name).get())) {
    }
    /** As takt_counter_add. */
    TAKT_UNSEEN_ int64_t add(int64_t amount = 1) const noexcept {
        return takt_counter_add(handle_, amount);
    }

  private:
    takt_counter *handle_;
};

/** A rule, as takt_sample_add_rule. Copies of the two predicates are kept for good, and run on
 * takt's thread. One that throws counts as false. */
template <class Start, class Stop> int sample_rule(std::string_view name, Start start, Stop stop) {
    using both = std::pair<Start, Stop>;
    return keep_(both(std::move(start), std::move(stop)), [&](both *kept) {
        return takt_sample_add_rule(
            text_(name).get(),
            [](void *data) { return guarded_<bool>(static_cast<both *>(data)->first, false); },
            [](void *data) { return guarded_<bool>(static_cast<both *>(data)->second, false); },
            kept);
    });
}

/** Call `condition` once, and start or stop a phase only if it is true. They return what it did.
 * takt is not yet involved when it runs, so an exception reaches the caller. */
template <class Condition> bool sample_start_if(std::string_view name, Condition &&condition) {
    const bool wanted = static_cast<bool>(condition());
    if (wanted)
        takt_sample_start(text_(name).get());
    return wanted;
}
template <class Condition> bool sample_stop_if(Condition &&condition) {
    const bool wanted = static_cast<bool>(condition());
    if (wanted)
        takt_sample_stop();
    return wanted;
}

template <class Function, class... Numbers> double measure_(void *data, Numbers... numbers) {
    return guarded_<double>(
        [&] { return static_cast<double>((*static_cast<Function *>(data))(numbers...)); },
        std::numeric_limits<double>::quiet_NaN());
}

/** Makes a function of one or two doubles callable from later metric expressions. A copy is kept
 * for good. Where it throws, the value is missing. */
template <class Function> int metric_function(std::string_view name, Function function) {
    return keep_(std::move(function), [&](Function *kept) {
        if constexpr (std::is_invocable_v<Function &, double>)
            return takt_metric_unary(
                text_(name).get(), [](double x, void *data) { return measure_<Function>(data, x); },
                kept);
        else
            return takt_metric_binary(
                text_(name).get(),
                [](double x, double y, void *data) { return measure_<Function>(data, x, y); },
                kept);
    });
}

/** takt_meta_set for any strings. */
inline int meta(std::string_view key, std::string_view value) {
    return takt_meta_set(text_(key).get(), text_(value).get());
}

/** takt_report_string. It sets the options' size itself, and gives nothing on failure. */
inline std::optional<std::string> report(takt_report_options options = {}) {
    options.size = sizeof options;
    const std::unique_ptr<char, void (*)(void *)> text(takt_report_string(&options), std::free);
    return text ? std::optional<std::string>(text.get()) : std::nullopt;
}

} // namespace TAKT_VARIANT_
} // namespace takt

#endif
