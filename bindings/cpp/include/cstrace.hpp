// libcstrace for C++17: owning handles, regions that end with their scope, and a range over
// records. The C headers say what each call does. get() gives the handle for the rest of them.
#ifndef CSTRACE_HPP
#define CSTRACE_HPP

#include <cstrace.h>

#include <cerrno>
#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>

// Whatever runs between begin and end is traced, so it must not be a call even at -O0.
#define CSTRACE_INLINE __attribute__((always_inline)) inline

// `cstrace` itself names the C tracer.
namespace cstracepp
{

using Record = cstrace_branch;

// what() is the cause and the remedy.
class Error : public std::runtime_error
{
      public:
	explicit Error(int number) : std::runtime_error(cstrace_error()), number_(number)
	{
	}

	std::error_code code() const noexcept
	{
		return {number_, std::generic_category()};
	}

      private:
	int number_;
};

// Throws if a C function failed, and otherwise gives its result.
template <typename Result> CSTRACE_INLINE Result check(Result result)
{
	if (result < 0)
		throw Error(static_cast<int>(-result));
	return result;
}

// A range over its records. Each pass starts from the first, and invalidates the pass before it.
class Trace
{
      public:
	class iterator;

	// Takes ownership.
	explicit Trace(cstrace_trace *trace) noexcept : trace_(trace, cstrace_trace_free)
	{
	}

	static Trace load(const std::string &path, cstrace_load_options options = {})
	{
		cstrace_trace *trace;

		options.size = sizeof options;
		check(cstrace_load(&trace, path.c_str(), &options));
		return Trace(trace);
	}

	void save(const std::string &path)
	{
		check(cstrace_save(get(), path.c_str()));
	}

	iterator begin();
	iterator end() const noexcept;

	// Takes enum cstrace_show flags.
	void show(unsigned flags)
	{
		cstrace_show(get(), flags);
	}

	// These three describe the record that an iterator is at.
	cstrace_symbol symbol(uint64_t address)
	{
		cstrace_symbol symbol;

		cstrace_symbolise(get(), address, &symbol);
		return symbol;
	}

	std::optional<cstrace_line> source_line(uint64_t address)
	{
		cstrace_line line;

		if (!cstrace_source_line(get(), address, &line))
			return std::nullopt;
		return line;
	}

	std::string explain_gap(const Record &gap)
	{
		return cstrace_explain_gap(get(), &gap);
	}

	// Adds the whole trace to a contiguous container of uint8_t.
	template <typename Counters> void add_coverage(Counters &counters)
	{
		rewind();
		check(cstrace_coverage(get(), std::data(counters), std::size(counters)));
	}

	cstrace_trace *get() const noexcept
	{
		return trace_.get();
	}

      private:
	static constexpr size_t batch_size = 256;

	// A trace that does not keep its bytes can still be read once.
	void rewind()
	{
		int result = cstrace_rewind(get());

		if (result != -ESPIPE || was_read_)
			check(result);
		was_read_ = true;
	}

	std::unique_ptr<cstrace_trace, void (*)(cstrace_trace *)> trace_;
	std::unique_ptr<Record[]> batch_;
	bool was_read_ = false;
};

class Trace::iterator
{
      public:
	using iterator_category = std::input_iterator_tag;
	using value_type = Record;
	using difference_type = std::ptrdiff_t;
	using pointer = const Record *;
	using reference = const Record &;

	iterator() = default;

	reference operator*() const noexcept
	{
		return *next_;
	}

	pointer operator->() const noexcept
	{
		return next_;
	}

	iterator &operator++()
	{
		if (++next_ == end_)
			refill();
		return *this;
	}

	// Gives a copy for *i++, since the step may overwrite the record.
	std::optional<Record> operator++(int)
	{
		Record record = **this;

		++*this;
		return record;
	}

	bool operator==(const iterator &other) const noexcept
	{
		return next_ == other.next_;
	}

	bool operator!=(const iterator &other) const noexcept
	{
		return next_ != other.next_;
	}

      private:
	friend Trace;

	iterator(cstrace_trace *trace, Record *batch) : trace_(trace), batch_(batch)
	{
		refill();
	}

	void refill()
	{
		ssize_t count = check(cstrace_read(trace_, batch_, batch_size));

		next_ = count ? batch_ : nullptr;
		end_ = batch_ + count;
	}

	cstrace_trace *trace_ = nullptr;
	Record *batch_ = nullptr;
	const Record *next_ = nullptr;
	const Record *end_ = nullptr;
};

inline Trace::iterator Trace::begin()
{
	if (!batch_)
		batch_ = std::make_unique<Record[]>(batch_size);
	rewind();
	return {get(), batch_.get()};
}

inline Trace::iterator Trace::end() const noexcept
{
	return {};
}

// Threads may share it.
class Tracer
{
      public:
	explicit Tracer(cstrace_options options = {}) : tracer_(nullptr, cstrace_close)
	{
		struct cstrace *tracer;

		options.size = sizeof options;
		check(cstrace_open(&tracer, &options));
		tracer_.reset(tracer);
	}

	void filter_function(const std::string &name)
	{
		check(cstrace_filter_function(get(), name.c_str()));
	}

	void filter_module(const std::string &name)
	{
		check(cstrace_filter_module(get(), name.c_str()));
	}

	void filter_range(const void *start, size_t size)
	{
		check(cstrace_filter_range(get(), start, size));
	}

	void clear_filters() noexcept
	{
		cstrace_clear_filters(get());
	}

	void prepare()
	{
		check(cstrace_prepare(get()));
	}

	// Traces one call, which the compiler cannot move out of the region. If it throws, the
	// region is cancelled.
	template <typename Function> Trace call(Function &&function)
	{
		if constexpr (std::is_function_v<std::remove_reference_t<Function>>) {
			return call(&function);
		} else {
			void *argument = const_cast<void *>(
				static_cast<const void *>(std::addressof(function)));

			return call(invoke<std::remove_reference_t<Function>>, argument);
		}
	}

	// The same, with no code of the binding's in the trace.
	Trace call(void (*function)(void *), void *argument)
	{
		cstrace_trace *trace;
		int result;

		try {
			result = cstrace_call(get(), function, argument, &trace);
		} catch (...) {
			cstrace_cancel(get());
			throw;
		}
		check(result);
		return Trace(trace);
	}

	struct cstrace *get() const noexcept
	{
		return tracer_.get();
	}

      private:
	template <typename Function> static void invoke(void *function)
	{
		(*static_cast<Function *>(function))();
	}

	std::unique_ptr<struct cstrace, void (*)(struct cstrace *)> tracer_;
};

// Traces the calling thread from its construction to end(). Leaving its scope before that cancels
// it. The tracer must outlive it.
class Region
{
      public:
	[[nodiscard]] CSTRACE_INLINE explicit Region(Tracer &tracer) : tracer_(tracer.get())
	{
		check(cstrace_begin(tracer_));
	}

	Region(const Region &) = delete;
	Region &operator=(const Region &) = delete;

	~Region()
	{
		if (open_)
			cstrace_cancel(tracer_);
	}

	CSTRACE_INLINE Trace end()
	{
		cstrace_trace *trace;

		// The thread may be in a later region by now.
		if (!open_)
			throw std::logic_error("this region has already ended");
		int result = end_(tracer_, &trace);

		open_ = false;
		check(result);
		return Trace(trace);
	}

      private:
	struct cstrace *tracer_;
	bool open_ = true;
	// Calling by name would trace the PLT, and the first time the dynamic loader too.
	int (*volatile end_)(struct cstrace *, cstrace_trace **) = cstrace_end;
};

} // namespace cstracepp

#undef CSTRACE_INLINE

#endif
