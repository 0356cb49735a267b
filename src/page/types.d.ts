// The data of the page. `Profile` is the JSON report, which docs/reports.md describes.

type Counters = Record<string, number>;
type Maybe = number | null;

interface Region {
  path: string[];
  calls: number;
  open: boolean;
  total_ns: number;
  self_ns: number;
  timed_calls: number;
  total_estimated: boolean;
  total_error_ns: number;
  self_estimated: boolean;
  self_error_ns: number;
  estimated_metrics?: string[];
  min_ns: Maybe;
  max_ns: Maybe;
  p50_ns: Maybe;
  p90_ns: Maybe;
  p99_ns: Maybe;
  threads: number;
  samples: number;
  self_samples: number;
  start_ns?: number;
  counters: Counters;
  metrics?: Record<string, Maybe>;
  across_ranks?: Record<string, Maybe>;
}

interface PathRow {
  path: string[];
  kind: string;
  total_ns: number;
  self_ns: number;
  calls: Maybe;
  mostly: string | null;
  states: Counters;
  heap: { peak_bytes: number } | null;
  gpu_ns?: number;
}
interface Bin { start_ns: number; total_ns: number; resident_bytes: Maybe; states: Counters }
interface Cause { kind: string; ranks: number[]; path: string[]; caused_ns: number }
interface Account { thread_time_ns: number; states: Record<string, number> }

interface Sampled { name: string; samples: number }
interface HotFunction {
  name: string;
  self_samples: number;
  total_samples: number;
}
interface HotLine { function: string; file: string; line: number; samples: number }
interface SampleGroup extends Sampled { functions: HotFunction[]; lines: HotLine[] }
interface Phase extends SampleGroup { count: number; duration_ns: number }

interface Rank { rank: number }
interface Pair { from: number; to: number; count: number; bytes: number }
interface Traffic { count: number; bytes: number; pairs_left_out: number; pairs: Pair[] }
interface Excess {
  rank: number;
  path: string[];
  self_ns: number;
  self_avg_ns: number;
  estimated: boolean;
}
interface Balance {
  busiest_rank: number;
  useful_max_ns: number;
  useful_avg_ns: number;
  load_balance: Maybe;
  comm_efficiency: Maybe;
  parallel_efficiency: Maybe;
  mpi_share: Maybe;
  estimated: boolean;
}

interface Finding {
  kind: string;
  text: string;
  at_stake_ns: Maybe;
  estimated: boolean;
  path?: string[] | null;
  ranks?: number[];
}
interface Budget {
  share: number;
  calls: number;
  timed_calls: number;
  counting_ns: number;
  counting_share: number;
  exceeded: boolean;
}
/** The regions of the run, or of one thread. */
interface Regions {
  time_in_regions_ns: number;
  time_in_regions_estimated: boolean;
  regions: Region[];
}

interface Profile extends Regions {
  command: string;
  complete: boolean;
  ranks: number;
  processes: number;
  wall_ns: number;
  overhead_ns: number;
  budget: Budget | null;
  warnings: string[];
  findings?: Finding[];
  account?: Account;
  tree?: PathRow[];
  history?: { bin_ns: number; bins: Bin[] };
  wait_causes?: Cause[];
  phases: Phase[];
  counters: Counters;
  threads?: ({ name: string; rank: number; tid: number } & Regions)[];
  sampling: { samples: number; period_ns: number; user_ns: number; system_ns: number };
  functions: HotFunction[];
  lines: HotLine[];
  sampled_regions: SampleGroup[];
  by_rank?: Rank[];
  balance?: Balance;
  largest_excess?: Excess;
  largest_sampled_excess?: Excess;
  traffic?: Traffic;
  tasks: { executed: number; critical_path_ns: number; critical_path_tasks: number;
    kinds: { name: string; critical_path_ns: number }[] };
  gpu?: { devices: { busy_ns: number; idle_ns: number }[];
    phases: (Sampled & { functions: Sampled[] })[] };
  heap?: { peak_bytes: number; rank: number; path: string[] };
}

/** `ns` has, for each column, the longest time among its ranks. */
interface HeatRow { path: string[]; avg_ns: number; estimated?: boolean; ns: number[] }
interface Heat {
  first_rank: number;
  last_rank: number;
  ranks_per_column: number;
  self: HeatRow[];
  total: HeatRow[];
  functions: HeatRow[];
}

type AnyRow = Record<string, any>;

/** Those with a `title` are shown at first. The one that `weighs` a row gets bars. */
interface DeclaredColumn {
  key: string;
  group?: string;
  title?: string;
  unit: string;
  help: string;
  weighs?: boolean;
  estimated_if?: string;
  holds?: DeclaredTable;
}
interface DeclaredTable {
  table: string;
  help: string;
  columns: DeclaredColumn[];
  heading?: string[];
  notes?: string[];
}

/** What the topics draw, and the tables that have a tab, with their places in the report. */
interface Extras {
  began_ns: number;
  /** What shares are of, or 0 if the run has no account. */
  thread_time_ns: number;
  /** The words for each state. */
  states: Record<string, string>;
  has_own_regions: boolean;
  flat: boolean;
  of_samples: boolean;
  /** For the run and then each thread, for each row: bin, calls, bin, calls... Bin n begins at
   * 2^(n/4) ns. */
  distributions: number[][][];
  /** A frame is its parent (0 for none, else one more than its index), name, samples and self
   * samples. Those with fewer than `least_samples` are left out. It is missing where the report's
   * `tree` stands in. */
  stacks?: { least_samples: number; frames: number[][]; names: string[] };
  /** The tree over time, in threes: a row's index, a bin, and its own microseconds there. */
  tree_bins?: number[];
  /** With --source. */
  sources?: { file: string; lines: [number, string][] }[];
  heat?: Heat;
  tables: (DeclaredTable & { tab: string; at: string })[];
}

/** The JSON of takt scale. */
interface Study {
  title: string;
  summary: string;
  by: string;
  warnings: string[];
  runs: AnyRow[];
  losses: AnyRow[];
}

// What the page makes of that.

/** A region or a call path. Its `weight` is its width in a flame graph. */
interface Branch {
  name: string;
  /** Stands for its path in the URL. */
  key: string;
  parent: Branch | null;
  children: Branch[];
  depth: number;
  total: number;
  self: number;
  weight: number;
  kind: string;
  states?: Counters;
  row?: Region;
  path?: PathRow;
}
interface RegionBranch extends Branch { row: Region; bins: number[] }
/** Each of `nodes` comes after its parent. The root is not among them. */
interface Tree<T extends Branch = Branch> { root: Branch; nodes: T[] }

interface Page {
  profile: Profile;
  extras: Extras;
  regions: Tree<RegionBranch>;
  stacks: Tree;
  /** Opens a view. With no settings, it has those with which it was left. */
  go(view: string, settings?: Record<string, string>): void;
}

/** What a tree's widths stand for. */
interface Weight {
  format(amount: number): string;
  own(node: Branch, states: Counters): number;
  /** The states that it leaves out. */
  leaves?: string[];
  /** It is known only for the whole run. */
  isWhole?: boolean;
}
type Matcher = (name: string, kind?: string) => boolean;

interface TimedFunction {
  name: string;
  self: number;
  total: number;
  callers: Map<string, number>;
  callees: Map<string, number>;
}
/** The functions of the run, of a region or of a phase. */
interface Scope { whole: number; functions: TimedFunction[]; lines: HotLine[] }

type Content = Node | string | null | undefined | false;

interface Column<T> {
  title: string;
  /** What it sorts by. A column of text is set to the left, and takes more of the spare width. */
  value(row: T): Maybe | string | undefined;
  format?(value: number): string;
  /** Whether the value rests on calls that a budget left untimed. */
  estimated?(row: T): boolean | undefined;
  /** Draws the cell, in place of the value. */
  draw?(row: T): Content;
  /** From 0 to 1: the length of a bar behind the figure. */
  bar?(row: T): number;
  /** In rem. */
  width?: number;
  hint?: string;
}
