/** A failure whose message is all that the user needs: the cause and, if there is one, the remedy. */
export class BenchError extends Error {}
