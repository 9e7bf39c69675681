/** Saved dashboards: their list, and one of them. */
import type { VNode } from 'preact';
import { useRoute } from '../../shell/route.ts';
import '../../styles/editors.css';
import { DashboardPage } from './dashboard-page.tsx';
import './dashboards.css';
import { DashboardList } from './list.tsx';

export default function Dashboards(): VNode {
  const { rest } = useRoute();
  return rest === '' ? <DashboardList /> : <DashboardPage key={rest} id={rest} />;
}
