/* Begins, ends, follows and samples regions. */
#include "base/error.h"
#include "recording.h"
#include "stubs.h"
#include "tracer.h"

#include <unistd.h>

static struct recording *new_recording(const struct cstrace *tracer, enum recording_mode mode)
{
	struct recording *recording = recording_new(tracer, mode, tracer->trace_limit);

	/* A follower may start to read before the region begins. */
	if (recording && (tracer->setup->flags & CSTRACE_ALL_THREADS)) {
		recording->trace.show = CSTRACE_SHOW_THREAD;
		recording->trace.markers.tid = gettid();
	}
	return recording;
}

static bool is_flight_recorder(const struct cstrace *tracer)
{
	return tracer->setup->flags & CSTRACE_FLIGHT_RECORDER;
}

int cstrace_prepare(struct cstrace *tracer)
{
	struct code_view view;

	if (!tracer)
		return fail_no_tracer();

	int error = code_view(&tracer->code, &view);

	if (error)
		return error;
	program_release(view.program);
	return capture_prepare(tracer->setup);
}

struct catching_up {
	struct recording *recording;
	struct space *generated;
};

static void add_generated(struct region *region, struct session *session, void *context)
{
	const struct catching_up *late = context;
	size_t count;
	const struct mapping *mappings = space_mappings(late->generated, &count);

	(void)session;
	if (region == &late->recording->region)
		recording_add_code(late->recording, mappings, count);
}

/* Takes in the code that other threads added while this one waited for its turn. */
static void catch_up(struct cstrace *tracer, struct recording *recording)
{
	struct catching_up late = {.recording = recording};

	if (code_generated(&tracer->code, &late.generated) != 0) {
		recording->out_of_memory = true;
		return;
	}
	captures_visit(tracer, add_generated, &late);
	space_release(late.generated);
}

static int start_recording(struct cstrace *tracer, struct capture *capture,
			   struct recording *recording)
{
	struct code_view view;
	int error = code_view(&tracer->code, &view);

	if (error)
		return error;
	recording->program = view.program;
	recording->first_generation = recording->last_generation = view.generation;
	error = capture_begin(capture, tracer->setup, &view.hardware_filter, &recording->region);
	if (error) {
		program_release(view.program);
		recording->program = NULL;
	} else if (tracer->code.additions != view.additions) {
		catch_up(tracer, recording);
	}
	return error;
}

int region_begin(struct cstrace *tracer, struct cstrace_trace **trace)
{
	if (trace)
		*trace = NULL;
	if (!tracer)
		return fail_no_tracer();

	struct capture *capture = capture_of_thread();
	struct region *promised = capture_promised(capture);

	if (promised && promised->owner == tracer)
		return start_recording(tracer, capture, recording_of(promised));

	struct recording *recording = new_recording(
		tracer, is_flight_recorder(tracer) ? RECORDING_FLIGHT : RECORDING_KEPT);

	if (!recording)
		return fail_no_memory();

	int error = start_recording(tracer, capture, recording);

	if (error)
		recording_finish(recording, NULL);
	return error;
}

static void add_late_objects(struct cstrace *tracer, struct recording *recording)
{
	struct space *loaded;

	if (recording->last_generation != recording->first_generation &&
	    code_loaded(&tracer->code, &loaded) == 0) {
		recording_add_loaded(recording, loaded);
		space_release(loaded);
	}
}

int region_end(struct cstrace *tracer, struct cstrace_trace **trace)
{
	if (trace)
		*trace = NULL;
	if (!tracer)
		return fail_no_tracer();

	struct capture *capture = capture_of_thread();
	struct region *region = capture_region(capture);

	if (region && trace && recording_of(region)->mode != RECORDING_FOLLOWED)
		recording_of(region)->watches_loader = true;
	if (!(region = capture_end(capture)))
		return fail(EINVAL,
			    "this thread is in no region; call cstrace_begin() first, on the "
			    "same thread");

	struct recording *recording = recording_of(region);

	/* The thread has passed the end marker, so the other region could not go on. */
	if (region->owner != tracer) {
		recording_finish(recording, NULL);
		return fail(EINVAL, "this thread's region belonged to another tracer, and has been "
				    "cancelled; end a region with the tracer that began it");
	}
	add_late_objects(tracer, recording);
	return recording_finish(recording, trace);
}

void cstrace_cancel(struct cstrace *tracer)
{
	struct capture *capture = tracer ? capture_of_thread() : NULL;
	struct region *region = capture_region(capture);

	if (region && region->owner == tracer && capture_end(capture))
		region->abandon(region, false);
}

int cstrace_follow(struct cstrace *tracer, struct cstrace_trace **trace)
{
	*trace = NULL;
	if (!tracer)
		return fail_no_tracer();
	if (is_flight_recorder(tracer))
		return fail(EINVAL, "a flight recorder cannot be followed; use cstrace_snapshot()");

	struct recording *recording = new_recording(tracer, RECORDING_FOLLOWED);

	if (!recording)
		return fail_no_memory();

	int error = capture_promise(&recording->region);

	if (error) {
		recording_finish(recording, NULL);
		return error;
	}
	recording->has_reader = true;
	*trace = &recording->trace;
	return 0;
}

struct snapshot {
	const struct region *wanted; /* NULL: the only one */
	size_t region_count;
	struct cstrace_trace **trace;
	int error;
};

static void take_snapshot(struct region *region, struct session *session, void *context)
{
	struct snapshot *snapshot = context;

	if ((!snapshot->wanted || region == snapshot->wanted) && ++snapshot->region_count == 1)
		snapshot->error = flight_snapshot(recording_of(region), session, snapshot->trace);
}

int cstrace_snapshot(struct cstrace *tracer, struct cstrace_trace **trace)
{
	*trace = NULL;
	if (!tracer)
		return fail_no_tracer();
	if (!is_flight_recorder(tracer))
		return fail(EINVAL, "only a flight recorder has snapshots; open the tracer with "
				    "CSTRACE_FLIGHT_RECORDER");

	struct region *own = capture_region(capture_of_thread());
	struct snapshot snapshot = {.wanted = own && own->owner == tracer ? own : NULL,
				    .trace = trace};

	captures_visit(tracer, take_snapshot, &snapshot);
	if (snapshot.region_count == 1)
		return snapshot.error;
	cstrace_trace_free(*trace);
	*trace = NULL;
	if (!snapshot.region_count)
		return fail(EINVAL,
			    "the flight recorder is not running; call cstrace_begin() first");
	return fail(EINVAL, "%zu threads are recording; take the snapshot on the one that you mean",
		    snapshot.region_count);
}
