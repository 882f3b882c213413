/** The scheduler's reasons are clauses, made to follow a colon. */
export function sentence(clause: string): string {
  // A name such as `node-1` or `train.py` keeps its case.
  const capital = clause.replace(/^[a-z](?=[a-z]*(\s|$))/, (letter) => letter.toUpperCase());
  return /[.?!]$/.test(capital) ? capital : `${capital}.`;
}
