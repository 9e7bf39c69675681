/** The tables of alerts: the rules, the state of their evaluation, and the history. */
import type { Session } from '../session.ts';
import { AlertHistory, HISTORY_COLUMNS } from './history.ts';
import { RULES_COLUMNS, RuleTable } from './rules.ts';
import { STATES_COLUMNS, StateTable } from './states.ts';

export const ALERT_TABLES = [
  ['alert_rules', RULES_COLUMNS],
  ['alert_states', STATES_COLUMNS],
  ['alerts', HISTORY_COLUMNS],
] as const;

export class AlertTables {
  readonly rules: RuleTable;
  readonly states: StateTable;
  readonly history: AlertHistory;

  constructor(session: Session) {
    this.rules = new RuleTable(session);
    this.states = new StateTable(session);
    this.history = new AlertHistory(session);
  }
}
