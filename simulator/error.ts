/** A failure that the user can put right. Its message is one line, with the cause and the remedy. */
export class SimulatorError extends Error {
  readonly exitCode: number;

  constructor(message: string, exitCode = 1) {
    super(message);
    this.exitCode = exitCode;
  }
}
