// Runs a design once against a model of a memory, and checks that it keeps AXI's rules.
//
// Its input is numbers: the latency, the most bursts under way, the bytes a cycle, the chance of a stall, a seed, the most
// cycles, the first address that may be written, the number of words to read back, and then the input words. It changes the
// memory's image in place, and prints the words.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <iostream>
#include <random>

#include "Vgirih_design.h"

struct Burst {
  uint64_t address, beats, id, due;
};

static Vgirih_design *top;
static const uint64_t BUS = sizeof top->m_axi_rdata;
static uint8_t *memory;
static uint64_t now, size, latency, outstanding, seed, limit, writable;
static double bandwidth, stalls, credit;
static std::deque<Burst> reads, writes;
static std::deque<uint64_t> answers;
static std::mt19937_64 chance;

static void require(bool holds, const char *otherwise) {
  if (holds) return;
  fprintf(stderr, "%s, in cycle %llu\n", otherwise, (unsigned long long)now);
  exit(1);
}

static bool flows() { return stalls == 0 || (chance() >> 11) * 0x1p-53 >= stalls; }

static Burst burst(uint64_t address, uint64_t length, uint64_t id) {
  require(address % BUS == 0 && address % 4096 + (length + 1) * BUS <= 4096, "a burst is unaligned or crosses 4 KiB");
  return {address, length + 1, id, now + latency};
}

// What the memory shows in this cycle. Reads and writes share its bandwidth, and take turns to go first.
static void offer() {
  credit = std::min(credit + bandwidth, std::max(bandwidth, 1.0 * BUS) + (bandwidth < BUS ? bandwidth : 0));
  top->m_axi_arready = reads.size() < outstanding && flows();
  top->m_axi_awready = writes.size() + answers.size() < outstanding && flows();
  for (uint64_t turn = now; turn < now + 2; turn++) {
    bool is_due = turn % 2 ? !writes.empty() && top->m_axi_wvalid : !reads.empty() && reads.front().due <= now;
    bool moves = is_due && credit >= BUS && flows();
    (turn % 2 ? top->m_axi_wready : top->m_axi_rvalid) = moves;
    credit -= moves ? BUS : 0;
  }
  if (top->m_axi_rvalid) {
    const Burst &own = reads.front();
    require(own.address + BUS <= size, "a read lies outside the memory");
    memcpy((void *)&top->m_axi_rdata, memory + own.address, BUS);
    top->m_axi_rid = own.id, top->m_axi_rlast = own.beats == 1;
  }
  top->m_axi_bvalid = !answers.empty() && answers.front() <= now && flows();
}

static void take() {
  require(top->m_axi_rready && top->m_axi_bready, "a response was not taken");
  if (top->m_axi_rvalid && (reads.front().address += BUS, --reads.front().beats == 0)) reads.pop_front();
  if (top->m_axi_bvalid) answers.pop_front();
  if (top->m_axi_wready) {
    Burst &own = writes.front();
    for (uint64_t at = 0; at < BUS; at++) {
      if (!(((const uint8_t *)&top->m_axi_wstrb)[at / 8] >> at % 8 & 1)) continue;
      require(writable <= own.address + at && own.address + at < size, "a write lies outside the results");
      memory[own.address + at] = ((const uint8_t *)&top->m_axi_wdata)[at];
    }
    own.address += BUS;
    require(top->m_axi_wlast == (--own.beats == 0), "a burst ends at the wrong beat");
    if (top->m_axi_wlast) writes.pop_front(), answers.push_back(now + latency);
  }
  if (top->m_axi_arvalid && top->m_axi_arready) reads.push_back(burst(top->m_axi_araddr, top->m_axi_arlen, top->m_axi_arid));
  if (top->m_axi_awvalid && top->m_axi_awready) writes.push_back(burst(top->m_axi_awaddr, top->m_axi_awlen, 0));
}

static void cycle() {
  if (!top->reset) offer();
  top->clock = 0, top->eval();
  if (!top->reset) take();
  top->clock = 1, top->eval();
  require(++now < limit, "the design did not finish");
}

static void write_word(int word, uint32_t value) {
  top->s_axil_awaddr = 4 * word, top->s_axil_wdata = value, top->s_axil_awvalid = top->s_axil_wvalid = 1;
  do cycle(); while (!top->s_axil_bvalid);
  top->s_axil_awvalid = top->s_axil_wvalid = 0, cycle();
}

static uint32_t read_word(int word) {
  top->s_axil_araddr = 4 * word, top->s_axil_arvalid = 1;
  do cycle(); while (!top->s_axil_rvalid);
  uint32_t value = top->s_axil_rdata;
  top->s_axil_arvalid = 0, cycle();
  return value;
}

int main(int, char **arguments) {
  int words, file = open(arguments[1], O_RDWR);
  std::cin >> latency >> outstanding >> bandwidth >> stalls >> seed >> limit >> writable >> words;
  size = lseek(file, 0, SEEK_END), chance.seed(seed);
  memory = (uint8_t *)mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  require(memory != MAP_FAILED, "the memory's image could not be mapped");
  // What is not reset starts as noise, as it may after an earlier run.
  Verilated::randReset(2), Verilated::randSeed(1 + seed % 1000000);
  top = new Vgirih_design;
  top->s_axil_awvalid = top->s_axil_wvalid = top->s_axil_arvalid = top->m_axi_rvalid = top->m_axi_bvalid = 0;
  top->m_axi_rresp = top->m_axi_bresp = 0, top->s_axil_bready = top->s_axil_rready = 1, top->s_axil_wstrb = 15;
  top->reset = 1, cycle(), cycle(), top->reset = 0;
  uint32_t value;
  for (int word = 4; std::cin >> value; word++) write_word(word, value);
  write_word(0, 1);
  while (!(read_word(0) & 2)) {}
  require(reads.empty() && writes.empty() && answers.empty(), "the design finished with bursts under way");
  for (int word = 0; word < words; word++) printf("%u\n", read_word(word));
}
