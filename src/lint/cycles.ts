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
