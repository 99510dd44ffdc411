/* Runs OpenCSD over each chunk, and notes its packets as well as the path. */
#include "decode.h"

#include <opencsd/c_api/opencsd_c_api.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define CONFIGR_BRANCH_BROADCAST (1 << 3)
#define CONFIGR_CYCLE_COUNTS (1 << 4)
#define CONFIGR_CONTEXT_ID (1 << 6)
#define CONFIGR_VMID_IS_CONTEXT_ID (1 << 7 | 1 << 15)
#define CONFIGR_TIMESTAMPS (1 << 11)
#define CONFIGR_RETURN_STACK (1 << 12)
#define ATOM_HEADERS 0xc0
#define USER_SPACE_END (UINT64_C(1) << 48)

static struct decoded decoded;
static bool malformed;
static ocsd_etmv4_i_pkt_type previous_packet;
static unsigned syncs_in_chunk;
static bool after_exception;

void add_steps(struct path *path, uint64_t start, uint64_t end, bool last_not_taken)
{
	for (uint64_t address = start; address < end && path->count < MOST_STEPS;
	     address += INSTRUCTION_SIZE)
		path->steps[path->count++] = address;
	if (last_not_taken)
		path->steps[path->count - 1] |= NOT_TAKEN;
}

static bool is_address(ocsd_etmv4_i_pkt_type type)
{
	return type >= ETM4_PKT_I_ADDR_CTXT_L_32IS0 && type <= ETM4_PKT_I_ADDR_L_64IS1;
}

static void note_habits(const ocsd_etmv4_i_pkt *packet)
{
	bool in_kernel = is_address(packet->type) && packet->v_addr.val >= USER_SPACE_END;

	if (previous_packet == ETM4_PKT_I_TRACE_INFO) {
		decoded.habits[ADDRESS_ON_ENABLE] += in_kernel;
		decoded.habits[ATOM_IN_SYNC] += (packet->type & ATOM_HEADERS) == ATOM_HEADERS;
		decoded.habits[TRACE_ON_IN_FLOW] += packet->type == ETM4_PKT_I_TRACE_ON &&
						    syncs_in_chunk > 1 && !after_exception;
	}
	decoded.habits[VECTOR_AFTER_EXCEPTION] += after_exception && in_kernel;
	decoded.habits[BARE_CONTEXT] += packet->type == ETM4_PKT_I_CTXT && packet->context.EL == 2;
}

static ocsd_datapath_resp_t on_packet(const void *unused, ocsd_datapath_op_t operation,
				      ocsd_trc_index_t index, const ocsd_etmv4_i_pkt *packet)
{
	(void)unused, (void)index;
	if (operation != OCSD_OP_DATA)
		return OCSD_RESP_CONT;
	note_habits(packet);
	malformed |= packet->type >= ETM4_PKT_I_BAD_SEQUENCE || packet->type == ETM4_PKT_I_NOTSYNC;
	decoded.addresses += is_address(packet->type);
	decoded.overflows += packet->type == ETM4_PKT_I_OVERFLOW;
	syncs_in_chunk += packet->type == ETM4_PKT_I_TRACE_INFO;
	if (packet->type == ETM4_PKT_I_EXCEPT || packet->type == ETM4_PKT_I_TRACE_ON)
		after_exception = packet->type == ETM4_PKT_I_EXCEPT;
	previous_packet = packet->type;
	return OCSD_RESP_CONT;
}

static ocsd_datapath_resp_t on_element(const void *unused, ocsd_trc_index_t index, uint8_t id,
				       const ocsd_generic_trace_elem *element)
{
	(void)unused, (void)index, (void)id;
	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		add_steps(&decoded.path, element->st_addr, element->en_addr,
			  !element->last_instr_exec);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		decoded.last_exception_at[element->exception_number % EXCEPTION_TYPES] =
			element->en_addr;
		decoded.habits[SHARED_EXCEPTION_ADDRESS] += element->excep_ret_addr_br_tgt;
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		decoded.context_id =
			element->context.ctxt_id_valid ? element->context.context_id : 0;
		decoded.vmid = element->context.vmid_valid ? element->context.vmid : 0;
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		malformed |= element->timestamp < decoded.time;
		decoded.time = element->timestamp;
		decoded.timestamps++;
		break;
	case OCSD_GEN_TRC_ELEM_CYCLE_COUNT:
		decoded.cycles += element->cycle_count;
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		malformed = true;
		break;
	default:
		break;
	}
	return OCSD_RESP_CONT;
}

static uint32_t read_code(const void *unused, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			  uint32_t size, uint8_t *bytes)
{
	struct iovec to = {bytes, size}, from = {(void *)address, size};
	ssize_t count = process_vm_readv(getpid(), &to, 1, &from, 1, 0);

	(void)unused, (void)space;
	return count < 0 ? 0 : count;
}

static ocsd_etmv4_cfg describe_tracer(const struct chunk *chunk, uint64_t options)
{
	return (ocsd_etmv4_cfg){
		.reg_idr0 = read_number(PMU "cpu%u/trcidr/trcidr0", chunk->cpu),
		.reg_idr1 = read_number(PMU "cpu%u/trcidr/trcidr1", chunk->cpu),
		.reg_idr2 = read_number(PMU "cpu%u/trcidr/trcidr2", chunk->cpu),
		.reg_configr = (options & BRANCH_BROADCAST ? CONFIGR_BRANCH_BROADCAST : 0) |
			       (options & CYCLE_COUNTS ? CONFIGR_CYCLE_COUNTS : 0) |
			       (options & CONTEXT_ID_1 ? CONFIGR_CONTEXT_ID : 0) |
			       (options & CONTEXT_ID_2 ? CONFIGR_VMID_IS_CONTEXT_ID : 0) |
			       (options & TIMESTAMPS ? CONFIGR_TIMESTAMPS : 0) |
			       (options & RETURN_STACK ? CONFIGR_RETURN_STACK : 0),
		.reg_traceidr = chunk->bytes[0] >> 1, /* a chunk opens with its source's ID */
		.arch_ver = ARCH_V8,
		.core_prof = profile_CortexA,
	};
}

/* `stage` says whether OpenCSD stops at packets, or goes on to elements. */
static void run_opencsd(const struct chunk *chunk, const ocsd_etmv4_cfg *tracer, int stage)
{
	dcd_tree_handle_t tree =
		ocsd_create_dcd_tree(OCSD_TRC_SRC_FRAME_FORMATTED, OCSD_DFRMTR_FRAME_MEM_ALIGN);
	unsigned char id;
	uint32_t used;

	assert_int_equal(ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, stage, tracer, &id),
			 OCSD_OK);
	if (stage == OCSD_CREATE_FLG_PACKET_PROC) {
		ocsd_dt_attach_packet_callback(tree, id, OCSD_C_API_CB_PKT_SINK, on_packet, NULL);
	} else {
		ocsd_dt_add_callback_mem_acc(tree, 0, USER_SPACE_END - 1, OCSD_MEM_SPACE_ANY,
					     read_code, NULL);
		ocsd_dt_set_gen_elem_outfn(tree, on_element, NULL);
	}
	assert_int_equal(
		ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, chunk->size, chunk->bytes, &used),
		OCSD_RESP_CONT);
	assert_int_equal(ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL), OCSD_RESP_CONT);
	ocsd_destroy_dcd_tree(tree);
}

struct decoded *decode(const struct capture *capture, uint64_t options)
{
	memset(&decoded, 0, sizeof(decoded));
	malformed = false;
	for (size_t i = 0; i < capture->count; i++) {
		ocsd_etmv4_cfg tracer = describe_tracer(&capture->chunks[i], options);

		previous_packet = ETM4_PKT_I_NOTSYNC;
		syncs_in_chunk = 0;
		after_exception = false;
		run_opencsd(&capture->chunks[i], &tracer, OCSD_CREATE_FLG_PACKET_PROC);
		run_opencsd(&capture->chunks[i], &tracer, OCSD_CREATE_FLG_FULL_DECODER);
	}
	assert_false(malformed);
	assert_true(decoded.path.count < MOST_STEPS);
	return &decoded;
}
