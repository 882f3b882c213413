import "./ui/tokens.css";
import "./ui/base.css";
import "./ui/controls.css";
import { render } from "preact";
import { startSession } from "./api/session";
import { App } from "./app/App";
import { startRouter } from "./app/router";

startSession();
startRouter();
render(<App />, document.getElementById("app")!);
