#include "decode/steady_frames.h"

#include "base/util.h"

#include <string.h>

enum {
	READ_AHEAD = 4096 /* so that the next call finds its input in the CPU's cache */
};

/* Compilers turn these into SSE2 or NEON. A lane's low byte is an even byte of the frame. */
typedef uint16_t frame_lanes __attribute__((vector_size(FRAME_SIZE)));
typedef uint64_t frame_halves __attribute__((vector_size(FRAME_SIZE)));

/* Multiplying the flags by these brings each lane's own to its top bit. */
static const frame_lanes flag_lifts = {0x8000, 0x4000, 0x2000, 0x1000, 0x800, 0x400, 0x200, 0x100};

static ALWAYS_INLINE frame_lanes without_low_byte_of(frame_lanes lanes, uint16_t lane)
{
	frame_lanes stays = (frame_lanes)((frame_lanes){0, 1, 2, 3, 4, 5, 6, 7} < lane);
	frame_halves halves = (frame_halves)lanes;
	frame_halves moved = halves >> 8 | (frame_halves){halves[1], 0} << 56;

	return (lanes & stays) | ((frame_lanes)moved & ~stays);
}

enum {
	ONLY_DATA = -1,
	NOT_STEADY = -2 /* it changes the ID, or repeats it more than once */
};

/* The lane in which the frame repeats the ID, or one of the two answers above. */
static ALWAYS_INLINE int find_repeat(uint8_t id, const uint8_t *frame)
{
	const uint64_t low_bits = 0x0001000100010001;
	uint64_t halves[2];

	memcpy(halves, frame, sizeof halves);
	if (LIKELY(!((halves[0] | halves[1]) & low_bits)))
		return ONLY_DATA;

	/* Bit 16n stands for lane n, and the bit above it for lane n + 4. */
	uint64_t id_marks = (halves[0] & low_bits) | (halves[1] & low_bits) << 1;
	size_t mark = __builtin_ctzll(id_marks), lane = mark / 16 + mark % 2 * 4;

	return id_marks & (id_marks - 1) || frame[2 * lane] >> 1 != id ? NOT_STEADY : (int)lane;
}

const uint8_t *skip_steady_frames(uint8_t id, const uint8_t *frames, const uint8_t *end)
{
	for (; frames < end && find_repeat(id, frames) != NOT_STEADY; frames += FRAME_SIZE)
		__builtin_prefetch(frames + READ_AHEAD);
	return frames;
}

static ALWAYS_INLINE bool unpack_one(uint8_t id, const uint8_t *frame, uint8_t **output)
{
	int repeat = find_repeat(id, frame);
	frame_lanes lanes;

	if (repeat == NOT_STEADY)
		return false;
	memcpy(&lanes, frame, sizeof lanes);
	lanes |= flag_lifts * frame[FLAGS_BYTE] >> 15;
	if (repeat != ONLY_DATA)
		lanes = without_low_byte_of(lanes, repeat);
	memcpy(*output, &lanes, sizeof lanes);
	*output += FLAGS_BYTE - (repeat != ONLY_DATA);
	return true;
}

static const uint8_t *unpack_singly(uint8_t id, const uint8_t *at, const uint8_t *end,
				    uint8_t **output)
{
	uint8_t *out = *output;

	for (; at < end && unpack_one(id, at, &out); at += FRAME_SIZE)
		__builtin_prefetch(at + READ_AHEAD);
	*output = out;
	return at;
}

#ifdef __x86_64__
#include <immintrin.h>

#define WITH_AVX2 __attribute__((target("avx2")))

/* False unless both frames hold only data. */
WITH_AVX2 static ALWAYS_INLINE bool unpack_two(const uint8_t *frames, uint8_t **output)
{
	__m256i lanes = _mm256_loadu_si256((const __m256i *)frames);

	if (!_mm256_testz_si256(lanes, _mm256_set1_epi16(1)))
		return false;

	__m256i flags = _mm256_shuffle_epi8(lanes, _mm256_set1_epi8(FLAGS_BYTE));
	__m256i lifts = _mm256_broadcastsi128_si256((__m128i)flag_lifts);

	lanes |= _mm256_srli_epi16(_mm256_mullo_epi16(flags, lifts), 15);
	_mm_storeu_si128((__m128i *)*output, _mm256_castsi256_si128(lanes));
	_mm_storeu_si128((__m128i *)(*output + FLAGS_BYTE), _mm256_extracti128_si256(lanes, 1));
	*output += 2 * FLAGS_BYTE;
	return true;
}

WITH_AVX2 static const uint8_t *unpack_in_pairs(uint8_t id, const uint8_t *at, const uint8_t *end,
						uint8_t **output)
{
	uint8_t *out = *output;

	for (; at < end; at += FRAME_SIZE) {
		__builtin_prefetch(at + READ_AHEAD);
		if (at + FRAME_SIZE < end && unpack_two(at, &out))
			at += FRAME_SIZE;
		else if (!unpack_one(id, at, &out))
			break;
	}
	*output = out;
	return at;
}
#endif

enum frame_path best_frame_path(void)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2"))
		return FRAMES_BY_AVX2;
#endif
	return FRAMES_BY_VECTOR;
}

const uint8_t *unpack_steady_frames(enum frame_path path, uint8_t id, const uint8_t *frames,
				    const uint8_t *end, uint8_t **output)
{
#ifdef __x86_64__
	if (path == FRAMES_BY_AVX2)
		return unpack_in_pairs(id, frames, end, output);
#endif
	(void)path;
	return unpack_singly(id, frames, end, output);
}
