import { session } from "../api/session";
import { Layout } from "./Layout";
import { currentPath } from "./router";
import { Routes } from "./Routes";
import { SignIn, Unreachable } from "./SignIn";

export function App() {
  const now = session.value;
  if (now.state === "unknown") return now.unreachable ? <Unreachable /> : null;
  if (now.state === "signed-out") return <SignIn problem={now.problem} />;
  return (
    <Layout user={now.user}>
      <Routes path={currentPath()} />
    </Layout>
  );
}
