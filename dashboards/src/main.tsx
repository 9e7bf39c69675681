/** Starts the web app. */
import { render } from 'preact';
import './styles/tokens.css';
import './styles/base.css';
import './styles/controls.css';
import './styles/surfaces.css';
import { App } from './shell/app.tsx';

render(<App />, document.getElementById('app')!);
