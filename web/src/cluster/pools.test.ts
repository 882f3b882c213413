import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { PoolMachine_State as State, PoolSchema } from "../gen/muster/v1/pool_service_pb";
import { idleTimeOf, possibleNodes, shapeOf, statusOf } from "./pools";

type Fields = MessageInitShape<typeof PoolSchema>;

const H100 = { model: "H100", memoryBytes: 80n << 30n };
const machines = (...states: State[]) => states.map((state) => ({ state }));

test.each<[string, Fields]>([
  ["Standing by", {}],
  ["Ready", { nodes: 1, machines: machines(State.JOINED) }],
  ["Scaling up", { machines: machines(State.DELETING, State.STARTING) }],
  ["Scaling down", { nodes: 1, machines: machines(State.JOINED, State.DRAINING) }],
  ["Removing", { removing: true, machines: machines(State.DRAINING) }],
  ["Failing", { removing: true, error: "no quota" }],
])("a pool is %s", (label, fields) => {
  expect(statusOf(create(PoolSchema, fields))[0]).toBe(label);
});

test.each<[string, Fields]>([
  ["no GPUs", {}],
  ["2 fake GPUs", { fakeGpus: 2 }],
  ["1 × GPU · 6 CPUs", { typicalNode: { gpus: [{}], cpus: 6 } }],
  ["2 × H100 80 GiB · 1 TiB", { typicalNode: { gpus: [H100, H100], memoryBytes: 1n << 40n } }],
])("a pool's node has %s", (shape, fields) => {
  expect(shapeOf(create(PoolSchema, fields))).toBe(shape);
});

test("a pool may start nodes up to its maximum, unless it is being removed", () => {
  const pool = create(PoolSchema, { name: "a", nodes: 1, maxNodes: 3, typicalNode: {} });
  expect(possibleNodes(pool)).toMatchObject([{ name: "a+1", cpus: 1024 }, { name: "a+2" }]);
  expect(possibleNodes({ ...pool, nodes: 4 })).toEqual([]);
  expect(possibleNodes({ ...pool, removing: true })).toEqual([]);
});

test("an idle time of nothing is not the default", () => {
  const times = [undefined, {}].map((idle) => idleTimeOf(create(PoolSchema, { idle })));
  expect(times).toEqual(["2m", "0s"]);
});
