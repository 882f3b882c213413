import { Code } from "@connectrpc/connect";
import { api, collect } from "../api/clients";
import { hasCode } from "../api/errors";
import { type Curve, meanOfRank, toCurves } from "./curve";
import type { Range } from "./series";

/** The fewest that ReadMetrics thins to. It is enough to tell whether a curve has changed. */
const OUTLINE_POINTS = 5;
/** Half of a browser's connections, so that the rest of the page stays live. */
const READS_AT_ONCE = 3;

export interface Run {
  id: bigint;
  /** One of that job's MLflow runs, instead of the job. */
  mlflowRun?: string;
  label: string;
  /** It may yet report more. */
  live: boolean;
  /** A place in the palette. */
  color?: number;
  best?: boolean;
}

interface CurveQuery {
  names?: string[];
  maxPoints: number;
  steps?: Range;
  usage?: boolean;
  run?: string;
}

export async function readCurves(id: bigint, query: CurveQuery, signal: AbortSignal) {
  const { steps, ...rest } = query;
  const [firstStep, lastStep] = steps?.map(BigInt) ?? [];
  const parts = await collect(
    api.jobs.readMetrics({ id, ...rest, firstStep, lastStep }, { signal }),
  );
  return {
    curves: toCurves(parts.flatMap((part) => part.series)),
    warnings: parts.flatMap((part) => part.warnings),
  };
}

export async function mapFewAtOnce<T, R>(items: T[], read: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  const queue = items.entries();
  const work = async () => {
    for (const [index, item] of queue) results[index] = await read(item);
  };
  await Promise.all(Array.from({ length: READS_AT_ONCE }, work));
  return results;
}

interface Known {
  final: boolean;
  warnings: string[];
  outlines: Map<string, Curve>;
  /** By metric: the names of its ranks' own curves, which are not among the others. */
  ranks: Map<string, string[]>;
  curves: Map<string, Curve>;
}

export interface Metrics {
  /** Of every metric that any run has. */
  names: string[];
  /** The chosen metrics, each with a curve for the ids of the runs that have it. */
  shown: { name: string; curves: Map<bigint, Curve>; ranks: string[] }[];
  warnings: string[];
}

/** A job that was removed must not hide the curves of those that it is compared with. */
function noneIfRemoved(error: unknown): Known {
  if (!hasCode(error, Code.FailedPrecondition)) throw error;
  return { final: true, warnings: [], outlines: new Map(), ranks: new Map(), curves: new Map() };
}

function sameEnd(a: Curve, b: Curve | undefined): boolean {
  return a.total === b?.total && Object.is(a.last, b.last) && a.x.at(-1) === b.x.at(-1);
}

/** Reads an outline of every metric, and in full only those that are shown and have changed. */
export class CurveStore {
  private readonly known = new Map<bigint, Known>();

  async read(
    runs: Run[],
    choose: (names: string[]) => string[],
    signal: AbortSignal,
  ): Promise<Metrics> {
    const all = await mapFewAtOnce(runs, async (run) => ({
      id: run.id,
      run: run.mlflowRun,
      ...(await this.outline(run, signal).catch(runs.length > 1 ? noneIfRemoved : undefined)),
    }));
    const names = [...new Set(all.flatMap(({ outlines }) => [...outlines.keys()]))];
    const chosen = choose(names);
    const maxPoints = runs.length > 3 ? 900 : 3000;
    await mapFewAtOnce(all, async ({ id, run, outlines, curves }) => {
      const lacking = chosen.filter((name) => outlines.has(name) && !curves.has(name));
      if (lacking.length === 0) return;
      const read = await readCurves(id, { names: lacking, maxPoints, run }, signal);
      for (const [name, curve] of read.curves) curves.set(name, curve);
    });
    const curvesOf = (name: string) =>
      all.flatMap(({ id, curves }) => {
        const curve = curves.get(name);
        return curve ? [[id, curve] as const] : [];
      });
    return {
      names,
      shown: chosen.map((name) => ({
        name,
        curves: new Map(curvesOf(name)),
        ranks: (all.length === 1 && all[0]?.ranks.get(name)) || [],
      })),
      warnings: all.flatMap(({ warnings }) => warnings),
    };
  }

  private async outline({ id, live, mlflowRun }: Run, signal: AbortSignal): Promise<Known> {
    const old = this.known.get(id);
    if (old?.final) return old;
    const { curves: outlines, warnings } = await readCurves(
      id,
      { maxPoints: OUTLINE_POINTS, run: mlflowRun },
      signal,
    );
    const ofRanks = [...outlines.keys()].filter((name) => meanOfRank(name, outlines) !== undefined);
    const ranks = Map.groupBy(ofRanks, (name) => meanOfRank(name, outlines)!);
    for (const name of ofRanks) outlines.delete(name);
    const curves = new Map<string, Curve>();
    for (const [name, outline] of outlines) {
      const kept = old?.curves.get(name);
      if (kept && sameEnd(outline, kept)) curves.set(name, kept);
      else if (outline.x.length === outline.total) curves.set(name, outline);
    }
    const known = { final: !live, warnings, outlines, ranks, curves };
    this.known.set(id, known);
    return known;
  }
}
