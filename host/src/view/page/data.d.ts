// Generated from ../schema.rs by: UPDATE_TYPES=1 cargo xtask test types_are_current

/**
 * A time from which, and a time until which.
 */
type Span = [number, number];

/**
 * An instruction's address, its text, its file and line, and the calls that were inlined there.
 */
type Instruction = [number, string | null, [number, number] | null, Array<string>];

type Data = { title: string, machine: string | null,
/**
 * The first paragraph of the report.
 */
header: string, isIncomplete: boolean,
/**
 * The hardware event in words, if running weights count one.
 */
event: string | null, rate: number, samples: number, elapsed: number, range: Span,
/**
 * The state to show first.
 */
state: StateName, pauses: Array<Span>, marks: Array<Mark>, framers: Array<Framer>, tasks: Array<TaskInfo>,
/**
 * The names of the tasks that ran while another was ready.
 */
rivals: Array<string>, modules: Array<ModuleInfo>, functions: Array<FunctionInfo>, code: Code, findings: Array<Finding>, spikes: Array<Spike>, zones: Array<TextTable>, calls: Array<TextTable>, files: Array<TextTable>, comparison: Comparison | null, };

type StateName = "running" | "waiting" | "ready" | "elapsed";

type Mark = { time: number, text: string, };

/**
 * A task that marks its game frames.
 */
type Framer = { task: string, median: number, worst: number,
/**
 * A frame that is longer than this is slow.
 */
limit: number, };

type TaskInfo = {
/**
 * No other task has this name.
 */
name: string,
/**
 * The texts that mean it, in any case.
 */
names: Array<string>, isIdle: boolean, };

type ModuleInfo = { name: string,
/**
 * The texts that mean it, in any case.
 */
names: Array<string>,
/**
 * What its listings lack for want of its build, and what to pass.
 */
buildNotes: Array<string>,
/**
 * What its listings lack for want of its sources, and what to pass.
 */
sourceNotes: Array<string>, };

type FunctionInfo = { name: string,
/**
 * Its name with only the template and parameter lists that tell it from others.
 */
short: string,
/**
 * The texts that mean it exactly.
 */
wholeNames: Array<string>,
/**
 * The texts that mean it and its overloads. Their namespaces may be left out.
 */
shortNames: Array<string>, module: number, isOwn: boolean, isInlined: boolean, };

type Code = { instructions: Array<Instruction>,
/**
 * By function.
 */
listings: Array<FunctionCode>, files: Array<SourceFile>, };

type FunctionCode = {
/**
 * In order of address.
 */
instructions: Array<number>, passage: Passage | null, };

/**
 * The lines of a function's own text, with a few around them.
 */
type Passage = { file: number, first: number, last: number, };

type SourceFile = { name: string,
/**
 * By number: the text of each line that a listing shows.
 */
lines: { [key in number]: string }, };

type Finding = { text: string, function: number | null, state: StateName, tab: string, };

type Spike = { range: Span,
/**
 * What made it odd, in words, and the state and the task of that.
 */
culprit: string, state: StateName, task: number | null, };

type TextTable = {
/**
 * The last is the title of the names.
 */
titles: Array<string>, rows: Array<TextRow>, };

type TextRow = { figures: Array<string>, name: string, depth: number, function: number | null, remark: string | null, };

type Comparison = { header: string, summary: string, warnings: Array<string>, unit: string, tables: Array<TextTable>,
/**
 * Each box comes after its parent.
 */
boxes: Array<ComparedBox>, };

type ComparedBox = { parent: number | null, name: string,
/**
 * Before and after, with all that it calls.
 */
totals: [number, number],
/**
 * The verdict on its function's self, or nothing for noise.
 */
verdict: string, };
