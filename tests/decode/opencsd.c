/* Drives OpenCSD through its C API. */
#include "opencsd.h"

#include <opencsd/c_api/opencsd_c_api.h>
#include <stdlib.h>

struct opencsd {
	struct opencsd_options options;
	dcd_tree_handle_t tree;
};

static uint32_t read_memory(const void *context, const ocsd_vaddr_t address,
			    const ocsd_mem_space_acc_t space, const uint32_t size, uint8_t *buffer)
{
	const struct opencsd_options *options = context;

	(void)space;
	return options->read_code(options->code_context, address, buffer, size);
}

static ocsd_datapath_resp_t take_element(const void *context, const ocsd_trc_index_t offset,
					 const uint8_t trace_id,
					 const ocsd_generic_trace_elem *element)
{
	const struct opencsd_options *options = context;

	(void)offset;
	(void)trace_id;
	if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE) {
		struct opencsd_range range = {
			.start = element->st_addr,
			.end = element->en_addr,
			.instructions = element->num_instr_range,
			.ends_in_branch = element->last_i_type == OCSD_INSTR_BR ||
					  element->last_i_type == OCSD_INSTR_BR_INDIRECT,
			.taken = element->last_instr_exec,
		};

		options->on_range(options->range_context, &range);
	}
	return OCSD_RESP_CONT;
}

static ocsd_err_t create(dcd_tree_handle_t tree, const char *name, const void *configuration)
{
	int flags = OCSD_CREATE_FLG_FULL_DECODER | ETE_OPFLG_PKTDEC_SRCADDR_N_ATOMS;
	unsigned char trace_id;

	return ocsd_dt_create_decoder(tree, name, flags, configuration, &trace_id);
}

static ocsd_err_t create_decoder(dcd_tree_handle_t tree, const struct cstrace_unit *unit)
{
	ocsd_core_profile_t profile = unit->m_profile ? profile_CortexM : profile_CortexA;

	switch (unit->protocol) {
	case CSTRACE_ETMV4:
		return create(tree, OCSD_BUILTIN_DCD_ETMV4I,
			      &(ocsd_etmv4_cfg){.reg_idr0 = unit->trcidr0,
						.reg_idr1 = unit->trcidr1,
						.reg_idr2 = unit->trcidr2,
						.reg_idr8 = unit->trcidr8,
						.reg_configr = unit->trcconfigr,
						.reg_traceidr = unit->trace_id,
						.arch_ver = unit->m_profile ? ARCH_V8 : ARCH_AA64,
						.core_prof = profile});
	case CSTRACE_ETE:
		return create(tree, OCSD_BUILTIN_DCD_ETE,
			      &(ocsd_ete_cfg){.reg_idr0 = unit->trcidr0,
					      .reg_idr1 = unit->trcidr1,
					      .reg_idr2 = unit->trcidr2,
					      .reg_idr8 = unit->trcidr8,
					      .reg_devarch = unit->trcdevarch,
					      .reg_configr = unit->trcconfigr,
					      .reg_traceidr = unit->trace_id,
					      .arch_ver = ARCH_AA64,
					      .core_prof = profile});
	case CSTRACE_ETMV3:
		return create(tree, OCSD_BUILTIN_DCD_ETMV3,
			      &(ocsd_etmv3_cfg){.reg_idr = unit->etmidr,
						.reg_ctrl = unit->etmcr,
						.reg_ccer = unit->etmccer,
						.reg_trc_id = unit->trace_id,
						.arch_ver = ARCH_V7,
						.core_prof = profile});
	case CSTRACE_PTM:
		return create(tree, OCSD_BUILTIN_DCD_PTM,
			      &(ocsd_ptm_cfg){.reg_idr = unit->etmidr,
					      .reg_ctrl = unit->etmcr,
					      .reg_ccer = unit->etmccer,
					      .reg_trc_id = unit->trace_id,
					      .arch_ver = ARCH_V7,
					      .core_prof = profile});
	default:
		return OCSD_ERR_NO_PROTOCOL;
	}
}

struct opencsd *opencsd_open(const struct opencsd_options *options)
{
	struct opencsd *decoder = malloc(sizeof(*decoder));

	if (!decoder)
		return NULL;
	decoder->options = *options;
	decoder->tree = ocsd_create_dcd_tree(
		options->formatted ? OCSD_TRC_SRC_FRAME_FORMATTED : OCSD_TRC_SRC_SINGLE,
		OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC);
	if (!decoder->tree || create_decoder(decoder->tree, options->unit) ||
	    ocsd_dt_add_callback_mem_acc(decoder->tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY,
					 read_memory, &decoder->options) ||
	    ocsd_dt_set_gen_elem_outfn(decoder->tree, take_element, &decoder->options)) {
		opencsd_close(decoder);
		return NULL;
	}
	return decoder;
}

static bool operate(struct opencsd *decoder, ocsd_datapath_op_t operation)
{
	return !OCSD_DATA_RESP_IS_FATAL(
		ocsd_dt_process_data(decoder->tree, operation, 0, 0, NULL, NULL));
}

bool opencsd_decode(struct opencsd *decoder, const uint8_t *bytes, size_t size)
{
	if (!operate(decoder, OCSD_OP_RESET))
		return false;
	for (size_t done = 0; done < size;) {
		uint32_t used = 0;
		ocsd_datapath_resp_t response = ocsd_dt_process_data(
			decoder->tree, OCSD_OP_DATA, done, size - done, bytes + done, &used);

		if (OCSD_DATA_RESP_IS_FATAL(response) || !used)
			return false;
		done += used;
	}
	return operate(decoder, OCSD_OP_EOT);
}

void opencsd_close(struct opencsd *decoder)
{
	if (decoder->tree)
		ocsd_destroy_dcd_tree(decoder->tree);
	free(decoder);
}
