export interface Edge<Node> {
  readonly from: Node;
  readonly to: Node;
}

/** One cycle for each edge that closes one in a depth-first search. It does not recurse, so a chain may be long. */
export function cyclesIn<Node, E extends Edge<Node>>(edges: readonly E[], limit: number): E[][] {
  const untried = new Map<Node, E[]>();
  for (const edge of [...edges].reverse()) {
    const leaving = untried.get(edge.from) ?? [];
    leaving.push(edge);
    untried.set(edge.from, leaving);
  }
  const cycles: E[][] = [];
  for (const { from: start } of edges) {
    const trail: E[] = [];
    const depths = new Map([[start, 0]]);
    while (cycles.length < limit) {
      const node = trail.at(-1)?.to ?? start;
      const edge = untried.get(node)?.pop();
      if (!edge) {
        depths.delete(node);
        if (!trail.pop()) break;
      } else if (depths.has(edge.to)) cycles.push([...trail.slice(depths.get(edge.to)), edge]);
      else depths.set(edge.to, trail.push(edge));
    }
  }
  return cycles;
}

/** The nodes from which some path leads into a cycle. No other can be part of one. */
export function leadingToCycles<Node>(edges: readonly Edge<Node>[]): ReadonlySet<Node> {
  const leaving = new Map<Node, number>();
  const sources = new Map<Node, Node[]>();
  for (const { from, to } of edges) {
    leaving.set(from, (leaving.get(from) ?? 0) + 1);
    const known = sources.get(to) ?? [];
    known.push(from);
    sources.set(to, known);
  }
  const ends = [...sources.keys()].filter((node) => !leaving.has(node));
  // The loop also takes the nodes that it adds.
  for (const end of ends)
    for (const source of sources.get(end) ?? []) {
      const left = (leaving.get(source) ?? 0) - 1;
      leaving.set(source, left);
      if (left === 0) ends.push(source);
    }
  return new Set([...leaving].flatMap(([node, count]) => (count > 0 ? [node] : [])));
}
