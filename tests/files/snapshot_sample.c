/* Writes the files of the sample snapshot. */
#include "files/snapshot_sample.h"

#include <stdio.h>

enum {
	TEXT_SIZE = 512
};

const char *const snapshot_files[SNAPSHOT_FILES] = {
	"snapshot/snapshot.ini",    "snapshot/trace.ini",      "snapshot/cpu0.ini",
	"snapshot/cpu1.ini",	    "snapshot/etm0.ini",       "snapshot/etm1.ini",
	"snapshot/stm.ini",	    "snapshot/etb.bin",	       "snapshot/raw.bin",
	"snapshot/memory/zero.bin", "snapshot/memory/one.bin", "snapshot/memory/secure.bin",
};

const struct features plain_etmv4 = {.protocol = CSTRACE_ETMV4};

static void write_source(const char *path, int number)
{
	struct cstrace_unit unit = unit_with(&plain_etmv4);
	char text[TEXT_SIZE];

	snprintf(text, sizeof text,
		 "[device]\nname=etm%d\nclass=trace_source\ntype=ETM4.1\nlocation=address:%d\n\n"
		 "[regs]\nTRCTRACEIDR(id:0x10)=%d\nTRCCONFIGR(0x004)=%#x\nTRCIDR0(id:0x78,size:32)="
		 "%#x\n"
		 "TRCIDR1=%#x\nTRCIDR2=%#x\n",
		 number, number, 0x10 + number, unit.trcconfigr, unit.trcidr0, unit.trcidr1,
		 unit.trcidr2);
	write_string(path, text);
}

static void write_buffers(void)
{
	byte_list frames = {0}, raw = {0};

	put_framed_run(&frames, &plain_etmv4, 0x11, (struct run){.base = DUMP_BASE, .turns = 4});
	put_framed_run(&frames, &plain_etmv4, SOFTWARE_ID, (struct run){.turns = 9});
	put_framed_run(&frames, &plain_etmv4, 0x10, (struct run){.base = DUMP_BASE, .turns = 3});
	write_list("snapshot/etb.bin", frames);
	put_run(&raw, &plain_etmv4, (struct run){DUMP_BASE, 5, .secure = true});
	put_run(&raw, &plain_etmv4, (struct run){DUMP_BASE, 6, .follows = true});
	write_list("snapshot/raw.bin", raw);
}

void write_snapshot(void)
{
	uint32_t with_header[] = {0, loop_code[0], loop_code[1], loop_code[2], loop_code[3]};

	write_string("snapshot/snapshot.ini",
		     "; comment\n[snapshot]\nversion=1.0\n\n[device_list]\ndevice0=cpu0.ini\n"
		     "device1=cpu1.ini\ndevice2=etm0.ini\ndevice3=etm1.ini\ndevice4=stm.ini\n\n"
		     "[trace]\nmetadata=trace.ini\n");
	write_string("snapshot/trace.ini",
		     "[trace_buffers]\nbuffers=buffer1,buffer0,\n\n"
		     "[buffer0]\nname=etb\nfile=etb.bin\nformat=coresight\n\n"
		     "[buffer1]\nname=raw\nfile=raw.bin\nformat=source_data\n\n"
		     "[source_buffers]\netm0=etb,raw\netm1(stream:0)=etb\nstm=etb\n\n"
		     "[core_trace_sources]\ncpu0=etm0\ncpu1=@address:1\n");
	write_string("snapshot/cpu0.ini",
		     "[device]\nname=cpu0\nclass=core\ntype=Cortex-A53\n\n"
		     "[dump1]\nspace=N\nfile=memory/zero.bin\naddress=0x80100\n\n"
		     "[dump.secure]\nspace=EL1S\nfile=memory/secure.bin\naddress=0x80100\n");
	write_string("snapshot/cpu1.ini",
		     "[device]\nname=cpu1\nclass=core\ntype=Cortex-A57\n\n"
		     "[dump]\nfile=memory/one.bin\naddress=524544\noffset=4\nlength=0x1000\n\n"
		     "[dump]\nfile=absent.bin\naddress=0x90000\nlength=0x1000\n");
	write_string("snapshot/stm.ini", "[device]\nname=stm\nclass=trace_source\ntype=STM\n\n"
					 "[regs]\nSTMTCSR(0x3A0)=0x00A00005\n");
	write_source("snapshot/etm0.ini", 0);
	write_source("snapshot/etm1.ini", 1);
	write_file("snapshot/memory/zero.bin", loop_code, LOOP_SIZE);
	write_file("snapshot/memory/secure.bin", loop_code, LOOP_SIZE);
	write_file("snapshot/memory/one.bin", with_header, sizeof with_header);
	write_buffers();
}
